# The inventory's groups are `servers`, `workers`, and `pool_<name>` for each pool.
- name: Tell whoever logs in where they are
  hosts: all
  become: true
  gather_facts: false
  tasks:
    - name: Write the message of the day
      ansible.builtin.copy:
        dest: /etc/motd
        content: "{{ inventory_hostname }} is in {{ group_names | join(', ') }}\n"
        mode: "0644"
