# shellcheck shell=bash
# The cloud-init disk that all hand-made workers share.
# Takes: SEED, SEED_FILES.

template_create() {
  open_pool
  upload_seed
}

template_delete() {
  progress 'removing the cloud-init disk'
  pool_exists || return 0
  open_pool
  remove_volumes "$SEED"
}
