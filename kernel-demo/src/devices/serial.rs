//! The console, on the first serial port.

use crate::cpu::Lock;
use core::fmt::{self, Write};
use uart_16550::backend::PioBackend;
use uart_16550::{Config, Uart16550};

static CONSOLE: Lock<Port> = Lock::new(Port::com1());

struct Port(Uart16550<PioBackend>);

impl Port {
    const fn com1() -> Self {
        // SAFETY: this is where a PC has its first serial port.
        match unsafe { Uart16550::new_port(0x3f8) } {
            Ok(uart) => Self(uart),
            Err(_) => unreachable!(),
        }
    }
}

impl Write for Port {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.send_bytes_exact(text.as_bytes());
        Ok(())
    }
}

pub fn init() {
    CONSOLE.with(|port| port.0.init(Config::DEFAULT)).expect("the serial port is missing");
}

pub fn print(text: fmt::Arguments) {
    CONSOLE.with(|port| port.write_fmt(text)).expect("a formatting trait failed");
}

pub fn send(bytes: &[u8]) {
    CONSOLE.with(|port| port.0.send_bytes_exact(bytes));
}

/// The next byte of input, if one has arrived.
pub fn receive() -> Option<u8> {
    CONSOLE.with(|port| port.0.try_receive_byte().ok())
}

/// Prints without the lock, which the failing code may hold.
pub fn print_last_words(text: fmt::Arguments) {
    _ = Port::com1().write_fmt(text);
}

/// Prints one line to the console, whole even if other CPUs print too.
macro_rules! println {
    ($($argument:tt)*) => {
        $crate::devices::serial::print(format_args!("{}\n", format_args!($($argument)*)))
    };
}
pub(crate) use println;
