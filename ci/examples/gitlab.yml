# SPDX-License-Identifier: GPL-2.0
# A job for .gitlab-ci.yml. Replace the URL by the repository that holds softib.
rdma-tests:
  image: debian:13
  # GitLab caches only paths within the project.
  cache:
    key: softib-$CI_JOB_NAME_SLUG
    paths: [.softib-cache]
    when: always
  before_script:
    - apt-get update && apt-get install -y ca-certificates git rdmacm-utils
    - git clone --depth 1 --branch main https://example.org/softib.git /tmp/softib
    - /tmp/softib/ci/setup-softib --prefix /usr/local --cache .softib-cache -- hcas 2
  script:
    - |
      softib-run bash -e <<'EOF'
      read -r server client _ <<<"$SOFTIB_ADDRESSES"
      rping -s -a "$server" -C 10 -V &
      until rdma resource show cm_id | grep -q LISTEN; do kill -0 $!; sleep 0.1; done
      rping -c -a "$server" -I "$client" -C 10 -V -v
      wait $!
      EOF
