//! The readers of exports: any file is refused, or read as lines in the same number every time.

#![no_main]

include!("readers.rs");

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let Ok(log) = input::Log::open(&[file.path().into()]) else { return };
    let mut lines = 0;
    let read = log.for_each(|line| {
        assert!(!line.bytes.contains(&b'\n'));
        event::Event::parse(line.bytes).map(|event| (event.time(), event.object(), event.is_dry_run()));
        let logged = event::LogLine::parse(line.bytes);
        _ = (
            logged.count(),
            logged.time(),
            logged.compared(&["id".into()]),
            event::without_numbers(&logged.message),
        );
        lines += 1;
        Ok(())
    });
    read.unwrap();
    assert_eq!(lines, log.lines());
});
