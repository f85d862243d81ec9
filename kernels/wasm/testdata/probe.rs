// A plain program that does what each line of its input says.
use std::{fs, io};

fn main() {
    for line in io::stdin().lines() {
        let line = line.unwrap();
        let answer = match line.split_once(' ').unwrap() {
            ("read", name) => fs::read_to_string(name),
            ("write", name) => fs::write(name, "changed").map(|_| "done".into()),
            ("update", name) => fs::OpenOptions::new().write(true).open(name).map(|_| "done".into()),
            ("list", name) => fs::read_dir(name).map(|all| all.map(|e| format!("{:?}", e.unwrap().file_name())).collect()),
            _ => {
                let mut hoard = Vec::new();
                loop {
                    hoard.push(vec![1u8; 1 << 20]);
                }
            }
        };
        println!("{}", answer.unwrap_or_else(|e| format!("error: {}", e)));
    }
}
