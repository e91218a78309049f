//! Text tables, and columns of strings. Every table is split by one parser, [`Table`].

mod lines;
mod record;
mod stream;
mod strings;
mod table;
pub mod values;

pub use record::{Record, whole_number};
pub use stream::Stream;
pub use strings::{Column, Packed, Strings};
pub use table::{Dialect, Table};

/// A user's text in a message: quoted, and shortened if it is long.
pub fn quoted(text: impl AsRef<[u8]>) -> String {
    let text = text.as_ref();
    let shown = String::from_utf8_lossy(&text[..text.len().min(80)]);
    let shown = shown.replace(char::is_control, " ");
    format!("'{shown}{}'", if text.len() > 80 { "..." } else { "" })
}

/// A checksum that stored files can rely on.
pub fn md5(parts: &[&[u8]]) -> String {
    use md5::Digest;
    let hasher = parts.iter().fold(md5::Md5::new(), |hasher, part| hasher.chain_update(part));
    hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}
