# shellcheck shell=bash
# Files that take effect at the node's next restart, and never cause one.
# Takes: DROP_INS, which holds path, mode and content for each file.

write_drop_ins() {
  set -- "${DROP_INS[@]}"
  while (($# > 0)); do
    put_file "$1" "$2" "$3"
    shift 3
  done
  systemctl daemon-reload
  systemctl enable --now --no-reload kubestead-renew.timer
}
