import pytest
from click.testing import CliRunner

from rc_cli.config import read_site_config
from rc_cli.main import main
from rc_cli.processes import site_processes

SITE = 'name: bench\nembodiment: so101\nbackend: sim\n'


@pytest.mark.parametrize(
    ('text', 'why'),
    [
        ('', 'key: value'),
        ('name: [', 'not valid YAML'),
        ('name: ' + '[' * 5000, 'nested too deeply'),
        (SITE + '#' * 300_000, 'larger than'),
        (SITE + 'name: again', 'set twice'),
        (SITE + 'limit: {}', "did you mean 'limits'"),
        (SITE.replace('so101', 'SO-101'), "did you mean 'so101'"),
        (SITE.replace('sim', 'zim'), "did you mean 'sim'"),
        (SITE.replace('bench', 'My Bench'), 'name: use lower-case letters'),
        (SITE + 'arena: http://localhost:1', 'host:port'),
        (SITE + 'dds_interface: nowhere0', 'network interface'),
        (SITE + 'limits: {elbow_flex: {max_speed: 0}}', 'greater than 0'),
        (SITE + 'limits: {elbow_flex: {max_speed: yes}}', 'number'),
        (SITE + 'limits: {elbow_flex: {max_speed: 99}}', 'looser'),
        (SITE + 'limits: {elbow: {max_speed: 1}}', "did you mean 'elbow_flex'"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_bad_config_stops_the_launch_with_one_message(tmp_path, text, why):
    path = tmp_path / 'site.yaml'
    path.write_text(text)
    result = CliRunner().invoke(main, ['site', 'run', str(path)])
    assert result.exit_code == 1
    (line,) = result.output.splitlines()
    assert why in line
    assert str(path) in line


@pytest.mark.parametrize('encoding', ['utf-8', 'utf-8-sig', 'utf-16'])
def test_a_config_reaches_the_nodes(tmp_path, encoding):
    path = tmp_path / 'site.yaml'
    path.write_text(
        SITE + 'data: día\nlimits: {elbow_flex: {max_speed: 1}}', encoding, newline='\r\n'
    )
    nodes = {p.executable: p for p in site_processes(read_site_config(path), panel=True)}
    assert {node.namespace for node in nodes.values()} == {'/bench'}
    assert 'limits.elbow_flex.max_speed:=1.0' in nodes['safety_monitor'].parameter_arguments()
    assert nodes['trial_manager'].parameters['data'] == str(tmp_path / 'día')
