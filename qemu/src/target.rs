//! Makes a bare-metal target usable: through rustup, or else by building its libraries from source.

use crate::command::{CommandExt, build_directory, cargo, rustc};
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};
use which::which;

/// If set, the libraries are built from source even where rustup has them.
const FROM_SOURCE: &str = "GC_TARGET_FROM_SOURCE";
/// Where a toolchain, or conda-forge's `rust-src`, keeps the libraries' source.
const SOURCE: &str = "lib/rustlib/src/rust/library";

pub struct Target {
    triple: &'static str,
    rustflags: Vec<String>,
}

impl Target {
    pub fn set_up(triple: &'static str) -> Result<Self> {
        let toolchain = Toolchain::find()?;
        let own = build_directory().join(format!("sysroot-{}", toolchain.release));
        let has_target = |sysroot: &Path| libraries(sysroot, triple).is_dir();
        let in_toolchain = env::var_os(FROM_SOURCE).is_none()
            && (has_target(&toolchain.sysroot)
                || !has_target(&own) && add_with_rustup(triple) && has_target(&toolchain.sysroot));

        let mut rustflags = Vec::new();
        if !in_toolchain {
            if !has_target(&own) {
                build_libraries(&toolchain, triple, &own)
                    .with_context(|| format!("cannot set up the target {triple}"))?;
            }
            rustflags.push(format!("--sysroot={}", own.display()));
        }
        if !toolchain.has_linker() {
            let linker = if which("ld.lld").is_ok() { "ld.lld" } else { "ld" };
            rustflags.extend([format!("-Clinker={linker}"), "-Clinker-flavor=ld".into()]);
        }
        Ok(Self { triple, rustflags })
    }

    /// A cargo command that builds for this target.
    pub fn cargo(&self, subcommand: &str) -> Command {
        let mut command = cross_cargo(subcommand, self.triple, &build_directory());
        let flags = format!("target.{}.rustflags={:?}", self.triple, self.rustflags);
        command.args(["--config", &flags]);
        command
    }

    /// Where a release build puts its programs.
    pub fn release_directory(&self) -> PathBuf {
        build_directory().join(self.triple).join("release")
    }
}

struct Toolchain {
    sysroot: PathBuf,
    release: String,
    host: String,
}

impl Toolchain {
    fn find() -> Result<Self> {
        let version = rustc().arg("-vV").read()?;
        let field = |name: &str| {
            let value = version.lines().find_map(|line| line.strip_prefix(name));
            value.map(str::to_owned).with_context(|| format!("`rustc -vV` gave no `{name}`"))
        };
        let sysroot = rustc().args(["--print", "sysroot"]).read()?.into();
        Ok(Self { sysroot, release: field("release: ")?, host: field("host: ")? })
    }

    /// Compilers from distributions often come without `rust-lld`.
    fn has_linker(&self) -> bool {
        let tools = self.sysroot.join("lib/rustlib").join(&self.host).join("bin");
        which(tools.join("rust-lld")).or_else(|_| which("rust-lld")).is_ok()
    }

    /// The source of this compiler's libraries: its own copy, or one fetched into `sysroot`.
    fn source(&self, sysroot: &Path) -> Result<PathBuf> {
        let fetched = sysroot.join("rust-src");
        let find = || {
            [&self.sysroot, &fetched].map(|top| top.join(SOURCE)).into_iter().find(|p| p.is_dir())
        };
        if let Some(source) = find() {
            return Ok(source);
        }
        let package = format!("rust-src={}", self.release);
        let conda = ["micromamba", "mamba", "conda"].into_iter().find(|tool| which(tool).is_ok());
        let conda = conda.with_context(|| {
            format!(
                "the source of Rust {} is missing; install your distribution's `rust-src` package, \
                 or put rustup or micromamba on the PATH",
                self.release
            )
        })?;
        eprintln!("Installing {package} from conda-forge into {}", fetched.display());
        let arguments = ["create", "--quiet", "--yes", "--no-deps", "-c", "conda-forge", &package];
        Command::new(conda).args(arguments).arg("--prefix").arg(&fetched).run_aside()?;
        find().with_context(|| format!("{package} has no {SOURCE}"))
    }
}

fn libraries(sysroot: &Path, triple: &str) -> PathBuf {
    sysroot.join("lib/rustlib").join(triple).join("lib")
}

fn cross_cargo(subcommand: &str, triple: &str, output: &Path) -> Command {
    let mut command = cargo(subcommand);
    command.args(["--target", triple, "--target-dir"]).arg(output);
    // These are meant for the host, and would replace the target's own flags.
    command.env_remove("RUSTFLAGS").env_remove("CARGO_ENCODED_RUSTFLAGS");
    command
}

fn add_with_rustup(triple: &str) -> bool {
    which("rustup").is_ok() && {
        eprintln!("Installing the Rust target: rustup target add {triple}");
        Command::new("rustup").args(["target", "add", triple]).run_aside().is_ok()
    }
}

/// Builds `core`, `alloc` and `compiler_builtins` into `sysroot`. Only this step uses unstable
/// options; plain stable cargo then builds against the result.
fn build_libraries(toolchain: &Toolchain, triple: &str, sysroot: &Path) -> Result<()> {
    let source = toolchain.source(sysroot)?;
    eprintln!("Building the Rust target {triple} from source, into {}", sysroot.display());
    let scratch = sysroot.join(format!("build-{triple}"));
    let staged = scratch.join("staged");
    fs::create_dir_all(&staged)?;
    fs::write(scratch.join("lib.rs"), "#![no_std]\n")?;
    let manifest =
        "[package]\nname = 'empty'\nedition = '2024'\n[lib]\npath = 'lib.rs'\n[workspace]\n";
    fs::write(scratch.join("Cargo.toml"), manifest)?;
    cross_cargo("build", triple, &scratch)
        .current_dir(&scratch)
        .args(["--release", "-Zbuild-std=core,alloc", "-Zbuild-std-features=compiler-builtins-mem"])
        // As in the libraries that rustup ships; link-time optimization needs it.
        .env("RUSTFLAGS", "-Cembed-bitcode=yes")
        .env("RUSTC_BOOTSTRAP", "1")
        .env("__CARGO_TESTS_ONLY_SRC_ROOT", source)
        .run_aside()?;

    for file in fs::read_dir(scratch.join(triple).join("release/deps"))? {
        let file = file?;
        let name = file.file_name().to_string_lossy().into_owned();
        if name.starts_with("lib") && !name.starts_with("libempty") {
            fs::rename(file.path(), staged.join(name))?;
        }
    }
    ensure!(staged.read_dir()?.next().is_some(), "cargo built no libraries");
    // One rename, so that an interrupted set-up does not pass for a finished one.
    fs::create_dir_all(sysroot.join("lib/rustlib").join(triple))?;
    fs::rename(staged, libraries(sysroot, triple))?;
    Ok(fs::remove_dir_all(scratch)?)
}
