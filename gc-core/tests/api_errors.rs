//! The rules of the safe API that the compiler enforces.
//!
//! Each function in `api_errors/` breaks one rule; the `.stderr` beside it shows why it fails.

#[test]
#[cfg(not(miri))]
fn misuse_does_not_compile() {
    trybuild::TestCases::new().compile_fail("tests/api_errors/*.rs");
}
