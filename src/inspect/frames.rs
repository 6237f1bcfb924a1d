//! From code addresses to functions, files and lines.

use crate::sys::library;
use serde::Serialize;
use std::collections::HashMap;
use std::fmt::{self, Display, Formatter};

#[derive(Clone, Default, PartialEq, Serialize)]
pub struct Frame {
    /// In hexadecimal, since readers of JSON round large numbers.
    address: String,
    function: Option<String>,
    file: Option<String>,
    line: Option<u32>,
    /// The program or library, and the offset in it.
    module: Option<String>,
}

/// Innermost first. A function that was inlined has a frame of its own.
#[derive(Clone, Default, PartialEq, Serialize)]
pub struct Frames(Vec<Frame>);

impl Frames {
    /// From a host's own description of a stack, with a line for each frame.
    pub fn from_lines(text: &str) -> Self {
        Self(text.lines().map(|line| Frame { function: Some(line.into()), ..Frame::default() }).collect())
    }

    /// Drops what lies inside the weft call in which a thread waits.
    pub fn cut_at_weft_call(mut self) -> Self {
        let is_call = |frame: &Frame| frame.function.as_ref().is_some_and(|name| name.starts_with("weft_"));
        self.0.drain(..self.0.iter().position(is_call).unwrap_or(0));
        self
    }
}

impl Display for Frames {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        for Frame { address, function, file, line, module } in &self.0 {
            write!(out, "    at {}", function.as_ref().unwrap_or(address))?;
            match (file.as_ref().zip(*line), module) {
                (Some((file, line)), _) => writeln!(out, " ({file}:{line})"),
                (None, Some(module)) => writeln!(out, " ({module})"),
                (None, None) => writeln!(out),
            }?;
        }
        Ok(())
    }
}

/// Debug information stays in memory until this is dropped. Reading it needs an OS thread's large stack.
#[derive(Default)]
pub struct Symbols(HashMap<usize, Vec<Frame>>);

impl Symbols {
    pub fn resolve(&mut self, addresses: &[usize]) -> Frames {
        let each = |&address| self.0.entry(address).or_insert_with(|| look_up(address)).clone();
        let mut frames: Vec<_> = addresses.iter().flat_map(each).collect();
        let is_start = |frame: &Frame| {
            frame
                .function
                .as_ref()
                .is_some_and(|name| name.ends_with("dispatch::call_entry") || name == "call_entry")
        };
        frames.truncate(frames.iter().position(is_start).unwrap_or(frames.len()));
        Frames(frames)
    }
}

impl Drop for Symbols {
    fn drop(&mut self) {
        if !self.0.is_empty() {
            backtrace::clear_symbol_cache();
        }
    }
}

fn look_up(address: usize) -> Vec<Frame> {
    let (image, function) = library::names_of(address).unzip();
    let place = image.zip(library::base_of(address));
    let bare = Frame {
        address: format!("{address:#x}"),
        module: place.map(|(image, base)| format!("{image}+{:#x}", address - base)),
        function: function.flatten(),
        file: None,
        line: None,
    };
    let mut frames = Vec::new();
    // It takes a return address, and looks at the byte before.
    backtrace::resolve((address + 1) as *mut _, |symbol| {
        frames.push(Frame {
            function: symbol.name().map(|name| format!("{name:#}")).or_else(|| bare.function.clone()),
            file: symbol.filename().map(|file| file.display().to_string()),
            line: symbol.lineno(),
            ..bare.clone()
        });
    });
    if frames.is_empty() { vec![bare] } else { frames }
}
