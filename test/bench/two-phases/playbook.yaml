# The same work as kubestead's scripts, in as few tasks as it takes.
- name: Prepare every node
  hosts: all
  gather_facts: false
  become: true
  tasks:
    - ansible.builtin.wait_for_connection:
    - ansible.builtin.command: cloud-init status --wait
    - ansible.builtin.apt:
        name: [qemu-guest-agent, unattended-upgrades]
        install_recommends: false
        update_cache: true
    - ansible.builtin.get_url:
        url: "{{ release }}/k3s"
        checksum: "sha256:{{ release }}/sha256sum-amd64.txt"
        dest: /usr/local/bin/k3s
        mode: "0755"
    - ansible.builtin.file: { path: /etc/rancher/k3s, state: directory }
    - ansible.builtin.copy:
        dest: /etc/systemd/system/k3s.service
        content: |
          [Service]
          Type=notify
          ExecStart=/usr/local/bin/k3s {{ group_names[0] }}
          Restart=always
          Delegate=yes
          TimeoutStartSec=infinity
          [Install]
          WantedBy=multi-user.target

- name: Start the server
  hosts: server
  become: true
  tasks:
    - ansible.builtin.copy: { dest: /etc/rancher/k3s/config.yaml, mode: "0600", content: "cluster-init: true" }
    - ansible.builtin.systemd: { name: k3s, state: started, enabled: true, daemon_reload: true }
    - ansible.builtin.fetch: { src: /var/lib/rancher/k3s/server/node-token, dest: "{{ token_file }}", flat: true }

- name: Join the workers
  hosts: agent
  become: true
  tasks:
    - ansible.builtin.copy:
        dest: /etc/rancher/k3s/config.yaml
        mode: "0600"
        content: |
          server: https://{{ groups.server[0] }}:6443
          token: {{ lookup('file', token_file) }}
    - ansible.builtin.systemd: { name: k3s, state: started, enabled: true, daemon_reload: true }

- name: Wait until every node is Ready
  hosts: server
  gather_facts: false
  become: true
  tasks:
    - ansible.builtin.command: k3s kubectl get nodes --no-headers
      register: nodes
      until: nodes.stdout.count(' Ready ') == groups.all | length
      retries: 120
      delay: 1
