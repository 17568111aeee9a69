//! The suite that every sandbox must pass.
//!
//! [`sandbox_conformance!`](crate::sandbox_conformance) makes one test of each case. A case stays
//! inside the workspace, and its commands use only POSIX `sh` and what coreutils and BusyBox both
//! have.

pub mod commands;
pub mod files;
pub mod mounts;
mod probe;
pub mod walks;

pub use probe::{Probe, Stored};

/// Defines a `#[tokio::test]` for each case of the sandbox suite.
///
/// It takes an async function that gives a sandbox with an empty workspace, and a value to keep
/// until the test ends, such as a temporary folder.
///
/// ```text
/// async fn fresh() -> (MySandbox, TempDir) { … }
///
/// vfs_core::sandbox_conformance!(fresh);
/// ```
#[macro_export]
macro_rules! sandbox_conformance {
    ($fresh:expr) => {
        $crate::sandbox_conformance! { @each $fresh;
            files::any_bytes_round_trip,
            files::a_read_gives_its_range_and_the_whole_digest,
            files::names_stay_data,
            files::what_is_not_a_file_is_told_apart,
            files::a_put_needs_the_expected_state,
            files::a_put_keeps_the_mode,
            files::racing_puts_lose_nothing,
            files::a_reader_never_sees_half_a_put,
            files::symlinks_are_reported_and_not_followed,
            files::a_removal_takes_only_what_it_names,
            files::empty_directories_are_removed,
            files::a_rename_never_replaces,
            walks::a_walk_shows_kinds_sizes_and_contents,
            walks::a_walk_keeps_to_its_bounds,
            walks::a_walk_needs_a_directory,
            walks::a_walk_honours_ignore_files,
            walks::a_prefilter_drops_no_match,
            commands::a_command_reports_its_output_and_code,
            commands::a_command_starts_in_its_directory_and_reports_its_last,
            commands::input_is_empty,
            commands::a_command_may_be_a_megabyte_long,
            commands::variables_are_kept_only_by_name,
            commands::a_flood_is_cut_and_saved,
            commands::background_processes_outlive_the_call,
            commands::a_time_out_ends_every_descendant,
            commands::a_time_out_needs_nobody_to_wait,
            commands::stopping_ends_one_command_only,
            commands::closing_ends_everything,
            commands::output_is_collected_from_an_offset,
            commands::a_command_outlives_its_future,
            mounts::a_snapshot_shows_as_files,
            mounts::other_commands_find_only_the_marker,
            mounts::only_changes_are_fetched_again,
            mounts::mounts_nest,
            mounts::no_write_is_silently_dropped,
            mounts::a_mount_never_covers_files,
            mounts::a_failed_fetch_runs_nothing,
        }
    };
    (@each $fresh:expr; $($module:ident::$case:ident,)*) => {$(
        #[::tokio::test]
        async fn $case() {
            let (sandbox, _kept) = $fresh().await;
            let probe = $crate::conformance::sandbox::Probe::new(sandbox);
            $crate::conformance::sandbox::$module::$case(&probe).await;
            $crate::sandbox::Sandbox::close(&*probe).await.unwrap();
        }
    )*};
}
