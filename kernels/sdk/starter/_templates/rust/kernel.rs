mod covey;

use covey::{Input, Output};

/// Computes one task. Parameters and outputs are f64, i64, bool or String, and
/// an output may also be a Vec of those.
fn throw(input: &Input) -> Result<Output, String> {
    let speed: f64 = input.get("speed")?;
    let angle: f64 = input.get("angle")?;
    let gravity: f64 = input.get_or("gravity", 9.81)?;
    if angle < 0.0 {
        return Err("the ball is thrown into the ground".into());
    }
    let flight = 2.0 * speed * angle.to_radians().sin() / gravity;
    Ok(Output::default()
        .with("distance", speed * angle.to_radians().cos() * flight)
        .with("flight_time", flight))
}

fn main() {
    covey::run(throw)
}
