<library path=".">
  <class name="ScoringPanel" type="rc_scoring_panel.plugin.ScoringPanelPlugin" base_class_type="rqt_gui_py::Plugin">
    <description>Run and score blinded A/B trials of robot policies.</description>
    <qtgui>
      <group>
        <label>Robot Tools</label>
        <icon type="theme">folder</icon>
        <statustip>Plugins related to robot tools.</statustip>
      </group>
      <label>Scoring Panel</label>
      <icon type="theme">applications-science</icon>
      <statustip>Run and score blinded A/B trials of robot policies.</statustip>
    </qtgui>
  </class>
</library>
