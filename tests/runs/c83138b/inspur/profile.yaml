# A simulated fabric, served by `roce-tui lab`.
# Unless they came from your own profile, the buffer, trunk and save lines are the simulator's own.
version: 1
name: lab-100g
login: {user: ops, key_file: LAB/lab_key, known_hosts: LAB/lab_known_hosts, jump: none}
networks:
- {name: roce, subnet: 10.0.0.0/24, vlan: 100, tagged: false, mtu: 9000, gateway: 10.0.0.1, gateway_on: sw1}
qos:
  trust: dscp
  dscp: 26
  priority: 3
  pfc: [3]
  cnp: {dscp: 48, priority: 6}
  ets: [10, 10, 10, 50, 10, 10, strict, strict]
  ecn: {min: 150KB, max: 1500KB, probability: 80}
switches:
- name: sw1
  address: 127.0.0.1
  platform: inspur
  login: {port: 45259}
  qos_ports: 1-32
  buffers:
    ingress_lossless: [size 1048576]
    ingress_lossy: [size 1048576]
    egress_lossless: [size 1048576]
    egress_lossy: [size 1048576]
  threshold_unit: bytes
  save_command: write
hosts:
- name: node1
  address: 127.0.0.1
  login: {port: 42479}
  ports:
  - {interface: ens1np0, ip: 10.0.0.11, switch: sw1, switch_port: '1'}
- name: node2
  address: 127.0.0.1
  login: {port: 43681}
  ports:
  - {interface: ens1np0, ip: 10.0.0.12, switch: sw1, switch_port: '2'}
test: {duration: 1s}
