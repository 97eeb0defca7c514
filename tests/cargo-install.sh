#!/bin/sh
# `cargo install`, from the packaged crate and from a git URL, must give a server that works outside the checkout.
set -eu
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

cargo package --quiet --locked --allow-dirty --no-verify --target-dir "$scratch" 2>/dev/null
mkdir "$scratch/crate" "$scratch/work"
tar -xzf "$scratch"/package/remem-*.crate -C "$scratch/crate" --strip-components 1

check() {
    name=$1 && shift
    # The checkout's build folder already holds the dependencies.
    cargo install --quiet --locked --debug --target-dir target --root "$scratch/$name-root" "$@"
    printf '%s\n' \
        '{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}' \
        '{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"agent_capture","arguments":{"text":"Invoices round half up"}}}' \
        '{"jsonrpc":"2.0","id":3,"method":"tools/call","params":{"name":"agent_search","arguments":{"query":"rounding"}}}' |
        (cd "$scratch/work" && env -i HOME="$scratch/$name-home" REMEM_OFFLINE=1 "$scratch/$name-root/bin/remem" mcp) |
        grep -q '"id":3.*Invoices round half up' || { echo "the server installed from the $name does not work" >&2 && exit 1; }
    echo "cargo install from the $name: ok"
}
check crate --path "$scratch/crate"
check repository --git "file://$(pwd -P)" remem
