//! Literal text that every match contains, by which a far sandbox can skip files.

use regex_syntax::ParserBuilder;
use regex_syntax::hir::{Hir, HirKind};

use crate::sandbox::Prefilter;
use crate::text::first_chars;

const MOST_LITERALS: usize = 32;
const LITERAL_CHARS: usize = 64;

pub(super) fn of(pattern: &str, ignore_case: bool) -> Option<Prefilter> {
    let (pattern, ignore_case) =
        pattern.strip_prefix("(?i)").map_or((pattern, ignore_case), |rest| (rest, true));
    let hir = ParserBuilder::new().utf8(false).build().parse(pattern).ok()?;
    let literals = required(&hir, ignore_case)?.into_iter().map(str::to_owned).collect();
    Some(Prefilter { literals, ignore_case })
}

/// Texts of which every match has one.
fn required(hir: &Hir, ignore_case: bool) -> Option<Vec<&str>> {
    match hir.kind() {
        HirKind::Literal(literal) => {
            // Without case, `k` and `s` also match the Kelvin sign and the long s.
            let is_unsafe = |character: char| {
                matches!(character, '\n' | '\r' | '\0')
                    || ignore_case && (!character.is_ascii() || "kKsS".contains(character))
            };
            let pieces = str::from_utf8(&literal.0).ok()?.split(is_unsafe);
            let longest =
                pieces.filter(|piece| !piece.is_empty()).max_by_key(|piece| piece.len())?;
            Some(vec![first_chars(longest, LITERAL_CHARS)])
        }
        HirKind::Capture(capture) => required(&capture.sub, ignore_case),
        HirKind::Repetition(repeated) if repeated.min > 0 => required(&repeated.sub, ignore_case),
        HirKind::Concat(parts) => {
            let choices = parts.iter().filter_map(|part| required(part, ignore_case));
            choices.max_by_key(|texts| texts.iter().map(|text| text.len()).min())
        }
        HirKind::Alternation(branches) => {
            let each = branches.iter().map(|branch| required(branch, ignore_case));
            Some(each.collect::<Option<Vec<_>>>()?.concat())
                .filter(|all| all.len() <= MOST_LITERALS)
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::of;

    #[test]
    fn names_only_text_that_every_match_has() {
        for (pattern, ignore_case, expected) in [
            (r"fn \w+_handler\(", false, Some(vec!["_handler("])),
            ("TODO|FIXME", false, Some(vec!["TODO", "FIXME"])),
            ("(optional)?end", false, Some(vec!["end"])),
            (r"first\nthe second", false, Some(vec!["the second"])),
            ("(?i)taskrunner", false, Some(vec!["runner"])),
            ("überall", true, Some(vec!["berall"])),
            (r"word|\d+", false, None),
            ("word|", false, None),
            ("a(?i:bcd)", false, Some(vec!["a"])),
            (r"(?-u:\xFC)", false, None),
        ] {
            let prefilter = of(pattern, ignore_case);
            let literals = prefilter.as_ref().map(|found| found.literals.iter().map(|s| &**s));
            assert_eq!(literals.map(Vec::from_iter), expected, "{pattern}");
        }
    }
}
