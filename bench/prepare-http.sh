# shellcheck shell=bash
# shellcheck disable=SC2154 # bench/run sets $bench and $work.
# The load generator and the peer of the HTTP suite. Sourced by bench/run after prepare.sh.

all_steps+=(wrk rmcp_echo)

prepare_wrk() {
    local folder="$work/peers/wrk" package
    rm -rf "$folder"
    mkdir "$folder"
    (cd "$folder" && apt-get download wrk libluajit-5.1-2)
    for package in "$folder"/*.deb; do dpkg-deb --extract "$package" "$folder"; done
    cp -a "$folder"/usr/lib/*/libluajit* "$folder/usr/lib/"
}

prepare_rmcp_echo() {
    cargo install --locked --path "$bench/rmcp-echo" --root "$work/peers/cargo" --target-dir "$work/peers/rmcp-echo"
}
