//! However a command is respelled, its verdict stays the same.

use bash_guard::Rule;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

const SPELLINGS: [&str; 7] = [
    "rm '/HEAD'\"TAIL\"/a",
    "p=/HEAD; rm \"${p}TAIL/a\"",
    "cd /; rm HEADTAIL/a",
    "echo x > ..//./HEADTAIL/a",
    "for p in TAIL; do touch /HEAD$p/a; done",
    "f() { tee \"/$1/a\"; }; f HEADTAIL",
    "echo /HEADTAIL/a | xargs rm",
];
const WRAPPERS: [&str; 7] = [
    "( BARE )",
    "if x; then BARE; fi",
    "echo \"$( BARE )\"",
    "eval QUOTED",
    "sudo env A=1 timeout 5 bash -c QUOTED",
    "echo QUOTED | sh",
    "printf '%s' QUOTED > s.sh; . s.sh",
];

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_write_is_flagged_and_its_look_alike_is_not(
        name in select(&["memories", "skills", "skillset"][..]),
        cut in 1..6_usize,
        spelling in select(&SPELLINGS[..]),
        wrappers in prop::collection::vec(select(&WRAPPERS[..]), 0..4),
    ) {
        let mut command = spelling.replace("HEAD", &name[..cut]).replace("TAIL", &name[cut..]);
        for wrapper in wrappers {
            let quoted = format!("'{}'", command.replace('\'', r"'\''"));
            command = wrapper.replace("BARE", &command).replace("QUOTED", &quoted);
        }
        let rules: Vec<_> = crate::analyze(&command).findings.iter().map(|f| f.rule).collect();
        let expected = Vec::from_iter((name != "skillset").then_some(Rule::StoredWrite));
        prop_assert_eq!(rules, expected, "{}", command);
    }
}
