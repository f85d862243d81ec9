//! Covey's line protocol: a JSON object of parameters in, and one of outputs out.
//! Standard output carries the answers, so print with `eprintln!`.
#![allow(dead_code)]

use std::io::BufRead;
use std::str::FromStr;

/// Answers each task with `kernel`.
pub fn run(kernel: impl Fn(&Input) -> Result<Output, String>) {
    for line in std::io::stdin().lock().lines() {
        let input = Input::parse(&line.expect("reading the tasks"));
        let answer = input.ok_or_else(|| "the input is not a flat JSON object".into()).and_then(|input| kernel(&input));
        println!("{{{}}}", answer.unwrap_or_else(|error| Output::default().with("error", error)).0.join(","));
    }
}

/// One task's parameters.
pub struct Input(Vec<(String, String)>);

impl Input {
    pub fn get<T: FromStr>(&self, name: &str) -> Result<T, String> {
        self.find(name)?.ok_or_else(|| format!("{name} is missing"))
    }

    pub fn get_or<T: FromStr>(&self, name: &str, default: T) -> Result<T, String> {
        Ok(self.find(name)?.unwrap_or(default))
    }

    fn find<T: FromStr>(&self, name: &str) -> Result<Option<T>, String> {
        let parse = |text: &str| {
            // A project file may write an integer as 1e6.
            let whole = || text.parse::<f64>().ok().filter(|x| x.abs() < 9007199254740992.0)?.to_string().parse().ok();
            text.parse().ok().or_else(whole).ok_or_else(|| format!("{name} must be {}", std::any::type_name::<T>()))
        };
        self.0.iter().find(|(key, _)| key == name).map(|(_, text)| parse(text)).transpose()
    }

    fn parse(line: &str) -> Option<Input> {
        let mut rest = line.trim().strip_prefix('{')?.trim_start();
        let mut members = Vec::new();
        while rest != "}" {
            let key = unquote(&mut rest)?;
            rest = rest.strip_prefix(':')?.trim_start();
            if rest.starts_with('"') {
                members.push((key, unquote(&mut rest)?));
            } else {
                let (word, after) = rest.split_at(rest.find([',', '}'])?);
                if word.trim() != "null" {
                    members.push((key, word.trim().to_string()));
                }
                rest = after;
            }
            rest = rest.strip_prefix(',').unwrap_or(rest).trim_start();
        }
        Some(Input(members))
    }
}

/// Takes a JSON string from the front of `rest`.
fn unquote(rest: &mut &str) -> Option<String> {
    let mut chars = rest.strip_prefix('"')?.chars();
    let mut units: Vec<u16> = Vec::new();
    loop {
        match chars.next()? {
            '"' => break,
            '\\' => units.push(match chars.next()? {
                'u' => u16::from_str_radix(&chars.by_ref().take(4).collect::<String>(), 16).ok()?,
                letter => b"\"\\/\x08\x0c\n\r\t"["\"\\/bfnrt".find(letter)?].into(),
            }),
            other => units.extend_from_slice(other.encode_utf16(&mut [0; 2])),
        }
    }
    *rest = chars.as_str().trim_start();
    Some(String::from_utf16_lossy(&units))
}

/// One task's outputs.
#[derive(Default)]
pub struct Output(Vec<String>);

impl Output {
    pub fn with(mut self, name: &str, value: impl Json) -> Output {
        self.0.push(format!("{}:{}", name.json(), value.json()));
        self
    }
}

/// A value that can be an output.
pub trait Json {
    fn json(&self) -> String;
}

impl Json for f64 {
    fn json(&self) -> String {
        format!("{self:?}").replace("inf", "Infinity")
    }
}

impl Json for i64 {
    fn json(&self) -> String {
        self.to_string()
    }
}

impl Json for bool {
    fn json(&self) -> String {
        self.to_string()
    }
}

impl Json for &str {
    fn json(&self) -> String {
        let escape = |c: char| if c < ' ' || c == '"' || c == '\\' { format!("\\u{:04x}", c as u32) } else { c.into() };
        format!("\"{}\"", self.chars().map(escape).collect::<String>())
    }
}

impl Json for String {
    fn json(&self) -> String {
        self.as_str().json()
    }
}

impl<T: Json> Json for Vec<T> {
    fn json(&self) -> String {
        format!("[{}]", self.iter().map(Json::json).collect::<Vec<_>>().join(","))
    }
}
