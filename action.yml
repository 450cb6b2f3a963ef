# SPDX-License-Identifier: GPL-2.0
name: Set up softib
description: Give the job InfiniBand or RoCE devices, in software

inputs:
  arguments:
    description: The arguments of `softib up`, such as `hcas 4`, `roce` or `topology "my cluster.topo"`
    default: ''
  mode:
    description: '`module`, `lab`, or `auto` for softib-lab where no module can be loaded'
    default: auto
  debian-mirror:
    description: The Debian archive with the source of softib-lab's kernel, where apt knows none
    default: ''

outputs:
  mode:
    description: '`module` or `lab`'
    value: ${{ steps.setup.outputs.mode }}
  devices:
    description: The names of the RDMA devices, separated by spaces
    value: ${{ steps.setup.outputs.devices }}
  netdevs:
    description: Their netdevs, in the same order
    value: ${{ steps.setup.outputs.netdevs }}
  addresses:
    description: Their IP addresses, in the same order
    value: ${{ steps.setup.outputs.addresses }}
  json:
    description: What `softib -j up` printed, which also has ports and GID indexes
    value: ${{ steps.setup.outputs.json }}
  built:
    description: '`true` if softib was compiled, and `false` if it was not'
    value: ${{ steps.setup.outputs.built }}

runs:
  using: composite
  steps:
    - id: keys
      shell: bash
      run: '"$GITHUB_ACTION_PATH/ci/setup-softib" --print-keys >>"$GITHUB_OUTPUT"'

    # An entry cannot be replaced. So each build is saved under a new key, and the newest is restored.
    - id: restore
      uses: actions/cache/restore@v4
      with:
        path: ~/.cache/softib-action
        key: ${{ steps.keys.outputs.key }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: |
          ${{ steps.keys.outputs.key }}-
          ${{ steps.keys.outputs.key-without-kernel }}-

    # xargs splits the arguments at spaces outside quotes, and expands nothing.
    - id: setup
      shell: bash
      env:
        UP_ARGUMENTS: ${{ inputs.arguments }}
        MODE: ${{ inputs.mode }}
        DEBIAN_MIRROR: ${{ inputs.debian-mirror }}
      run: |
        xargs printf '%s\0' -- <<<"$UP_ARGUMENTS" >"$RUNNER_TEMP/softib-arguments"
        mapfile -d '' arguments <"$RUNNER_TEMP/softib-arguments"
        "$GITHUB_ACTION_PATH/ci/setup-softib" --mode "$MODE" --prefix "$RUNNER_TEMP/softib" \
          --cache ~/.cache/softib-action ${DEBIAN_MIRROR:+--debian-mirror "$DEBIAN_MIRROR"} \
          "${arguments[@]}" >>"$GITHUB_OUTPUT"
        echo "$RUNNER_TEMP/softib/bin" >>"$GITHUB_PATH"

    - if: steps.setup.outputs.built == 'true'
      uses: actions/cache/save@v4
      with:
        path: ~/.cache/softib-action
        key: ${{ steps.restore.outputs.cache-primary-key }}
