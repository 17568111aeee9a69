//! What a read returns for a file that is not text.

use bstr::ByteSlice;
use bytes::Bytes;
use imagesize::ImageType;

use crate::outcome::Contents;
use crate::text;

/// The most that model APIs take: 5 MB once in base64, and 8,000 pixels a side.
pub(super) const IMAGE_BYTES: u64 = 3_750_000;
const IMAGE_PIXELS: usize = 8000;
const PDF: &[u8] = b"%PDF-";
const SHOWN_BYTES: usize = 32;

/// Whether a file that starts like this is shown as lines.
pub(super) fn is_text(head: &[u8]) -> bool {
    !text::is_binary(head) && !head.starts_with(PDF)
}

/// The media type of a picture that starts like this, if models take that type.
pub(super) fn image_type(head: &[u8]) -> Option<&'static str> {
    [
        (ImageType::Png, "image/png"),
        (ImageType::Jpeg, "image/jpeg"),
        (ImageType::Gif, "image/gif"),
        (ImageType::Webp, "image/webp"),
    ]
    .into_iter()
    .find_map(|(kind, media_type)| {
        (imagesize::image_type(head).ok()? == kind).then_some(media_type)
    })
}

/// `bytes` is the start of a file of `size` bytes, and all of a picture within [`IMAGE_BYTES`].
pub(super) fn contents(bytes: Bytes, size: u64) -> Contents {
    let description = match image_type(&bytes) {
        Some(media_type) => match image_fault(&bytes, size, media_type) {
            None => return Contents::Image { media_type, bytes },
            Some(fault) => format!("This is an image ({media_type}, {size} bytes) that {fault}."),
        },
        None if bytes.starts_with(PDF) => format!(
            "This is a PDF, a binary file of {size} bytes. \
             Extract its text with a command such as pdftotext, and read that."
        ),
        None => format!(
            "This is a binary file of {size} bytes, which cannot be shown as text. \
             It starts with \"{}\". Inspect it with a command that knows its format.",
            bytes[..bytes.len().min(SHOWN_BYTES)].escape_ascii()
        ),
    };
    Contents::Binary { description }
}

/// Why an API would refuse the picture, and with it the whole conversation.
fn image_fault(bytes: &[u8], size: u64, media_type: &str) -> Option<String> {
    let too_large =
        |limit| format!("is past the limit of {limit}. Make a smaller copy, and read that");
    if size > IMAGE_BYTES {
        return Some(too_large(format!("{IMAGE_BYTES} bytes")));
    }
    let is_whole = match (media_type, bytes) {
        ("image/png", _) => bytes.contains_str("IEND"),
        ("image/jpeg", _) => bytes.contains_str(b"\xFF\xD9"),
        ("image/webp", &[_, _, _, _, a, b, c, d, ref rest @ ..]) => {
            rest.len() >= u32::from_le_bytes([a, b, c, d]) as usize
        }
        _ => bytes.contains_str(b"\0;"),
    };
    match imagesize::blob_size(bytes).map(|size| (size.width, size.height)) {
        Ok((1..=IMAGE_PIXELS, 1..=IMAGE_PIXELS)) if is_whole => None,
        Ok((1.., 1..)) if is_whole => Some(too_large(format!("{IMAGE_PIXELS} pixels a side"))),
        _ => Some("is damaged or cut short. Make it again, and read that".to_owned()),
    }
}
