---
- name: Verify the page, and that the site is untouched
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Read the lab
      ansible.builtin.import_tasks: ../shared/tasks/read_lab.yml

    - name: Nothing was written to the site
      ansible.builtin.assert:
        that: lab_state.writes == 0

    - name: The page has its title as text, and every guest
      ansible.builtin.assert:
        that:
          - "'<h1>Patch &lt;pve3&gt;</h1>' in page"
          - guests | reject('in', page) | reject('eq', 'debian-12') == []
      vars:
        page: "{{ lookup('ansible.builtin.file', lab_file | dirname ~ '/report.html') }}"
