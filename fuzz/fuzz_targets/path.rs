//! A resolved path is normal, and stays so when it is parsed again.

#![no_main]

use vfs_path::VPath;

libfuzzer_sys::fuzz_target!(|texts: (&str, &str)| {
    let Ok(base) = VPath::root().join(texts.0) else { return };
    let Ok(path) = base.resolve(texts.1, &base) else { return };
    for path in [&path, &*path.nfc()] {
        assert_eq!(VPath::new(path.as_str()).as_ref(), Ok(path));
        assert!(path.segments().all(|name| name != "." && name != ".."));
        assert!(path.parent().is_none_or(|parent| path.starts_with(&parent)));
    }
    if let Some(rest) = path.strip_prefix(&base) {
        assert_eq!(base.join(&format!("./{rest}")), Ok(path.clone()));
    }
});
