---
- name: End the lab
  hosts: localhost
  gather_facts: false
  tasks:
    # Status -1 is a refused connection: the lab has ended by itself.
    - name: Ask the simulator to quit
      ansible.builtin.uri:
        url: "{{ 'http://lab' if lab.url is match('unix:') else lab.url }}/lab/quit"
        unix_socket: "{{ lab_socket if lab.url is match('unix:') else omit }}"
        method: POST
        status_code: [200, -1]
        use_proxy: false
      when: lab_file is file

    - name: Forget its address
      ansible.builtin.file:
        path: "{{ lab_file }}"
        state: absent
