# shellcheck shell=bash
# The corpora and peers that bench/run needs, one function each, all from package registries.
# Sourced by bench/run, which sets $bench (this folder) and $work.

all_steps=(linux small javascript monorepo tools xgrep rust_mcp_filesystem node_peers git_server fetch_server)

# Runs each named step unless it has finished before. An interrupted step starts over.
prepare() {
    local step
    mkdir -p "$work/prepared" "$work/corpus" "$work/peers" "$work/downloads"
    for step in "$@"; do
        if ! declare -F "prepare_$step" >/dev/null; then
            echo "bench/run: no step named '$step'. The steps are: ${all_steps[*]}" >&2
            exit 2
        fi
        if [[ ! -e "$work/prepared/$step" ]]; then
            echo "Preparing $step in $work" >&2
            "prepare_$step" >&2
            touch "$work/prepared/$step"
        fi
    done
}

# Makes a folder a repository with everything in it tracked, and no upkeep left running behind a measurement.
commit_tree() {
    git -C "$1" init --quiet --initial-branch=main
    git -C "$1" config gc.auto 0
    git -C "$1" config maintenance.auto false
    # One pack in place of a loose object for each file.
    git -C "$1" -c core.bigFileThreshold=1 -c pack.compression=1 add --all --force
    commit "$1" "Import the corpus"
    add_history "$1"
}

commit() {
    git -C "$1" -c user.name=Benchmark -c user.email=benchmark@example.com -c commit.gpgSign=false \
        commit --quiet --message "$2"
}

# Twenty commits, each of which adds a line to three source files.
add_history() {
    local number file files
    mapfile -t files < <(git -C "$1" ls-files '*.c' '*.js')
    for number in {1..20}; do
        for file in 1 2 3; do
            file=${files[(number * 7919 + file * 104729) % ${#files[@]}]}
            printf '\n// Change %d\n' "$number" >>"$1/$file"
            git -C "$1" --literal-pathspecs add --force "$file"
        done
        commit "$1" "Make change $number"
    done
}

prepare_linux() {
    local tree="$work/corpus/linux"
    compgen -G "$work/downloads/linux-source-6.1_*.deb" >/dev/null ||
        (cd "$work/downloads" && apt-get download linux-source-6.1)
    rm -rf "$tree"
    mkdir "$tree"
    dpkg-deb --fsys-tarfile "$work"/downloads/linux-source-6.1_*.deb |
        tar -xO ./usr/src/linux-source-6.1.tar.xz |
        tar -xJ --no-same-owner --strip-components=1 -C "$tree"
    # Debian adds a rule that ignores the whole tree.
    sed -i '\|^/\*$|d' "$tree/.gitignore"
    commit_tree "$tree"
}

# Ten copies of the kernel, 15 GB with 4 GB of index. It is not among the usual steps.
prepare_linux-tenfold() {
    local tree="$work/corpus/linux-tenfold" copy
    prepare linux
    rm -rf "$tree"
    for copy in {0..9}; do
        mkdir -p "$tree/$copy"
        tar -C "$work/corpus/linux" --exclude=./.git -c . | tar -C "$tree/$copy" -x
    done
    # With the objects at hand, git only has to hash the copies.
    git -C "$tree" init --quiet --initial-branch=main
    cp -R "$work/corpus/linux/.git/objects" "$tree/.git"
    commit_tree "$tree"
}

# A project of about fifty files: the package of a small, well-known library.
prepare_small() {
    local tree="$work/corpus/small"
    rm -rf "$tree"
    unpack_npm_package semver@7.6.3 "$tree"
    commit_tree "$tree"
}

# Many tiny modules, huge bundles, minified lines and source maps.
prepare_javascript() {
    local tree="$work/corpus/javascript" package
    rm -rf "$tree"
    for package in typescript@5.6.3 three@0.170.0 lodash@4.17.21 rxjs@7.8.1 date-fns@4.1.0 core-js@3.39.0 \
        react-dom@18.3.1 webpack@5.96.1 eslint@9.15.0 monaco-editor@0.52.0 next@15.0.3; do
        unpack_npm_package "$package" "$tree/${package%@*}"
    done
    commit_tree "$tree"
}

# Workspaces that git tracks, beside a node_modules that it ignores.
prepare_monorepo() {
    local tree="$work/corpus/monorepo" package
    rm -rf "$tree"
    for package in eslint@9.15.0 webpack@5.96.1 svelte@5.2.7 mongoose@8.8.2 fastify@5.1.0 three@0.170.0; do
        unpack_npm_package "$package" "$tree/packages/${package%@*}"
    done
    echo '{"name": "monorepo", "private": true}' >"$tree/package.json"
    echo node_modules >"$tree/.gitignore"
    commit_tree "$tree"
    npm install --prefix "$tree" --ignore-scripts --no-save --no-package-lock --legacy-peer-deps --no-audit \
        next@15.0.3 jest@29.7.0 typescript@5.6.3 eslint@9.15.0 webpack@5.96.1 @mui/material@6.1.8 date-fns@4.1.0
}

unpack_npm_package() {
    local archive
    archive=$(cd "$work/downloads" && npm pack --silent "$1")
    mkdir -p "$2"
    tar -xzf "$work/downloads/$archive" --no-same-owner --strip-components=1 -C "$2"
}

prepare_tools() {
    rm -rf "$work/peers/tools"
    micromamba create --yes --quiet --prefix "$work/peers/tools" --channel conda-forge \
        ripgrep=15 universal-ctags git=2.56
}

prepare_xgrep() {
    cargo install --locked --root "$work/peers/cargo" xgrep-search@0.8.2
}

prepare_rust_mcp_filesystem() {
    cargo install --locked --root "$work/peers/cargo" rust-mcp-filesystem@0.4.5
}

# fff and the reference filesystem server, with the linter and type checker of the fff driver.
prepare_node_peers() {
    mkdir -p "$work/peers/node"
    cp "$bench/node/package.json" "$work/peers/node/"
    (cd "$work/peers/node" && npm install --ignore-scripts)
}

prepare_git_server() {
    python3 -m venv --clear "$work/peers/python"
    "$work/peers/python/bin/pip" install --quiet mcp-server-git==2026.10.19
}

# The reference fetch server, with the Node packages that it would otherwise install at its first conversion.
prepare_fetch_server() {
    python3 -m venv --clear "$work/peers/fetch"
    "$work/peers/fetch/bin/pip" install --quiet mcp-server-fetch==2026.10.24
    (cd "$work"/peers/fetch/lib/*/site-packages/readabilipy/javascript && npm install --ignore-scripts)
}
