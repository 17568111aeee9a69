#!/bin/sh
# Runs the bash-guard of this checkout for pre-commit, building it on first use.
# pre-commit keeps one checkout for each revision, so the build never goes stale.
set -eu

checkout=$(CDPATH='' cd -- "$(dirname -- "$0")/.." && pwd)
installed=$checkout/target/pre-commit

if [ ! -x "$installed/bin/bash-guard" ]; then
    # From the checkout, so that the checked project's toolchain and Cargo settings do not apply.
    # Git's variables name the checked repository, and would mislead any git that Cargo runs.
    (
        cd "$checkout"
        unset GIT_DIR GIT_INDEX_FILE GIT_WORK_TREE
        PATH=$installed/bin:$PATH cargo install --quiet --locked --path bash-guard --root "$installed"
    )
fi
exec "$installed/bin/bash-guard" "$@"
