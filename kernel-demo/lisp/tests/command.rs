//! The host program.

#![cfg(feature = "host")]

use std::fs;
use std::path::Path;
use std::process::Command;

/// The exit status, the output and the errors.
fn run(name: &str, source: &str, options: &[&str]) -> (Option<i32>, String, String) {
    let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    fs::write(&file, source).unwrap();
    let run = Command::new(env!("CARGO_BIN_EXE_gc-lisp")).arg(file).args(options).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (run.status.code(), text(run.stdout), text(run.stderr))
}

#[test]
fn windows_files_and_any_spelling_of_a_size_work() {
    for size in ["64M", "64m", "64MiB", "64 MB"] {
        let source = "\u{feff}; note\r\n(display \"a\r\nb\")\r\n";
        let result = run("windows.scm", source, &["--heap", size, "--collector", "sweeping"]);
        assert_eq!(result, (Some(0), "a\nb".into(), String::new()));
    }
}

#[test]
fn an_error_keeps_out_of_the_output() {
    let source = "(display 1)\n(define (f) (+ 1 (f)))\n(f)";
    let (status, output, errors) = run("runaway.scm", source, &["--heap", "4M"]);
    assert_eq!((status, &*output), (Some(1), "1"));
    assert!(errors.contains("runaway.scm: line 3: recursion too deep"), "{errors}");
}
