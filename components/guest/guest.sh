# shellcheck shell=bash
# The `guest` settings. Safe to repeat.
# Takes: LOGIN, KEYS, PASSWORD_HASH, PACKAGES, BASE_PACKAGES, SECURITY_UPDATES, GUEST_FILES, OWNED_FILES, COMMANDS.

set_up_guest() {
  expect_reboots
  set_up_login
  set_up_way_out
  install_base_packages
  set_up_firewall
  mount_disks
  pin_packages
  install_packages "${PACKAGES[@]}"
  write_guest_files
  run_commands commands "${COMMANDS[@]}"
}

# Keys that came by another way stay; those that an earlier run put there go.
set_up_login() {
  local home file others
  progress "setting up the login $LOGIN" "the image has no user $LOGIN; check guest.user"
  home=$(getent passwd "$LOGIN" | cut -d: -f6)
  file=$home/.ssh/authorized_keys
  install -d -m 0700 -o "$LOGIN" "$home/.ssh"
  touch "$file"
  others=$(grep -vFf <({ read_state keys && printf '%s\n' "${KEYS[@]}"; } | awk 'NF { print $2 }') "$file" || true)
  printf '%s\n' ${others:+"$others"} "${KEYS[@]}" | install -m 0600 -o "$LOGIN" /dev/stdin "$file.new"
  mv "$file.new" "$file"
  write_state keys "$(printf '%s\n' "${KEYS[@]}")"

  # A password that came by another way stays too.
  if [[ -n $PASSWORD_HASH$(read_state password) ]]; then
    chpasswd --encrypted <<<"$LOGIN:${PASSWORD_HASH:-*}"
    write_state password "${PASSWORD_HASH:+set}"
  fi
}

has_apt() { command -v apt-get >/dev/null; }

install_base_packages() {
  has_apt || return 0
  install_packages "${BASE_PACKAGES[@]}"
  [[ ! -e /dev/virtio-ports/org.qemu.guest_agent.0 ]] || systemctl start qemu-guest-agent
  put_file /etc/apt/apt.conf.d/52kubestead 0644 "APT::Periodic::Update-Package-Lists \"$SECURITY_UPDATES\";
APT::Periodic::Unattended-Upgrade \"$SECURITY_UPDATES\";
Unattended-Upgrade::Automatic-Reboot \"false\";
"
  # Debian's own list has its point releases too. A file of the user's that comes later may add to this one.
  grep -qsx ID=debian /etc/os-release || return 0
  # shellcheck disable=SC2016 # unattended-upgrades fills it in
  put_file /etc/apt/apt.conf.d/51kubestead 0644 '#clear Unattended-Upgrade::Origins-Pattern;
Unattended-Upgrade::Origins-Pattern { "origin=Debian,codename=${distro_codename}-security,label=Debian-Security"; };
'
}

# Otherwise the daily updates would move a `name=version` package, and the next run would move it back.
pin_packages() {
  local package pins='' file=/etc/apt/preferences.d/kubestead
  for package in "${PACKAGES[@]}"; do
    [[ $package != *=* ]] || pins+="Package: ${package%%=*}"$'\n'"Pin: version ${package#*=}"$'\nPin-Priority: 1001\n\n'
  done
  if [[ -n $pins ]] && has_apt; then put_file "$file" 0644 "$pins"; else rm -f "$file"; fi
}

# is_installed NAME[=VERSION]
is_installed() {
  local found
  found=$(dpkg-query --show --showformat '${db:Status-Status} ${Version}' "${1%%=*}" 2>&1) || return
  if [[ $1 == *=* ]]; then [[ $found == "installed ${1#*=}" ]]; else [[ $found == 'installed '* ]]; fi
}

install_packages() {
  local package missing=()
  for package in "$@"; do is_installed "$package" || missing+=("$package"); done
  ((${#missing[@]} > 0)) || return 0
  progress "installing ${missing[*]}" "check the names, and the node's DNS and its route out, or the setting proxy"
  has_apt || fail 'this image has no apt; build them into the template'
  # The daily timer may hold apt's lock just after the first boot.
  within 60 with_proxy apt-get update --quiet
  # What a reboot has cut short.
  [[ -z $(ls /var/lib/dpkg/updates) ]] || DEBIAN_FRONTEND=noninteractive dpkg --configure --pending 3>&- 4>&- 9>&- || true
  DEBIAN_FRONTEND=noninteractive with_proxy apt-get install --yes --quiet --no-install-recommends --allow-downgrades \
    -o DPkg::Lock::Timeout=300 -o Dpkg::Options::=--force-confold "${missing[@]}"
}

# GUEST_FILES holds path, mode, owner, encoding and content for each file. What a file replaced is kept, to be put back.
write_guest_files() {
  local path paths=() earlier
  mapfile -t earlier < <(read_state files | grep .)
  set -- "${GUEST_FILES[@]}"
  while (($# > 0)); do
    progress "writing $1" 'its folder may be read-only, or its owner unknown'
    [[ ! -d $1 ]] || fail 'a folder has that name'
    if ! grep -qxF "$1" <<<"$(read_state files)"; then
      [[ ! -e $1 && ! -L $1 ]] || { mkdir -p "$(dirname "$STATE/originals$1")" && cp -aT "$1" "$STATE/originals$1"; }
      printf '%s\n' "$1" >>"$STATE/files"
    fi
    if [[ $4 == base64 ]]; then put_binary_file "$1" "$5"; else put_file "$1" "$2" "$5"; fi
    # A change of owner clears the setuid and setgid bits.
    chown "$3" "$1"
    chmod "$2" "$1"
    paths+=("$1")
    shift 5
  done
  for path in "${earlier[@]}"; do
    ! grep -qxF "$path" <<<"$(printf '%s\n' "${paths[@]}" "${OWNED_FILES[@]}")" || continue
    rm -f "$path"
    [[ ! -e $STATE/originals$path && ! -L $STATE/originals$path ]] || mv "$STATE/originals$path" "$path"
  done
  write_state files "$(printf '%s\n' "${paths[@]}")"
}

put_binary_file() {
  put_file "$1.kubestead" 0600 ''
  base64 --decode <<<"$2" >"$1.kubestead"
  mv -fT "$1.kubestead" "$1"
}
