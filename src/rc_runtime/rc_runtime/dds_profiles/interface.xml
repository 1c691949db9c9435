<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS on shared memory, loopback and one more interface, with multicast discovery. -->
<profiles xmlns="http://www.eprosima.com">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>udp</transport_id>
      <type>UDPv4</type>
      <interfaceWhiteList>
        <address>127.0.0.1</address>
        <address>${COLOSSEUM_DDS_ADDRESS}</address>
      </interfaceWhiteList>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>shm</transport_id>
      <type>SHM</type>
      <!-- The default, 512 KiB, is smaller than one VGA frame. -->
      <segment_size>33554432</segment_size>
      <!-- A publisher may sleep for a third of this, by default 1 s, when a subscriber joins. -->
      <healthy_check_timeout_ms>300</healthy_check_timeout_ms>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="interface" is_default_profile="true">
    <rtps>
      <useBuiltinTransports>false</useBuiltinTransports>
      <userTransports>
        <transport_id>udp</transport_id>
        <transport_id>shm</transport_id>
      </userTransports>
      <builtin>
        <!-- A killed node's publishers are forgotten after this, not after the default 20 s. -->
        <discovery_config>
          <leaseDuration><sec>5</sec></leaseDuration>
          <leaseAnnouncement><sec>1</sec></leaseAnnouncement>
        </discovery_config>
      </builtin>
    </rtps>
  </participant>
</profiles>
