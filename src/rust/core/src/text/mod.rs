//! Text files, their lines and fields, and columns of strings.

mod fields;
mod file;
mod stream;
mod strings;

pub use fields::{Line, Separator, whole_number};
pub use file::{Piece, Text};
pub use stream::Stream;
pub use strings::{Column, Packed, Strings};

/// A user's text in a message: quoted, and shortened if it is long.
pub fn quoted(text: impl AsRef<[u8]>) -> String {
    let text = text.as_ref();
    let shown = String::from_utf8_lossy(&text[..text.len().min(80)]);
    let shown = shown.replace(char::is_control, " ");
    format!("'{shown}{}'", if text.len() > 80 { "..." } else { "" })
}
