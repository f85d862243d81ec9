mod covey;

fn main() {
    covey::run(|input| {
        let (x, n, b): (f64, i64, bool) = (input.get("x")?, input.get_or("n", 7)?, input.get_or("b", true)?);
        let s = input.get_or("s", String::from("none"))?;
        if n < 0 {
            return Err(s);
        }
        Ok(covey::Output::default().with("x", x).with("n", n).with("b", b).with("s", s).with("list", vec![x, 1.0]))
    })
}
