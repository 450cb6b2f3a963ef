# SPDX-License-Identifier: GPL-2.0
# A workflow for .github/workflows/. Replace example/softib by the repository that holds softib.
name: RDMA tests
on: [push, pull_request]

jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - id: softib
        uses: example/softib@main
        with:
          arguments: hcas 2
      - run: sudo apt-get install -y rdmacm-utils
      - name: rping, in the mode ${{ steps.softib.outputs.mode }}
        run: |
          softib-run bash -e <<'EOF'
          read -r server client _ <<<"$SOFTIB_ADDRESSES"
          rping -s -a "$server" -C 10 -V &
          until rdma resource show cm_id | grep -q LISTEN; do kill -0 $!; sleep 0.1; done
          rping -c -a "$server" -I "$client" -C 10 -V -v
          wait $!
          EOF
