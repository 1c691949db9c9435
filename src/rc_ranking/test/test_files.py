import csv
import io
import pickle
import zipfile
from dataclasses import replace
from datetime import datetime, timezone

import openpyxl
import pytest
import yaml

from rc_ranking import (
    Pair,
    Results,
    ResultsError,
    Scene,
    Side,
    rank,
    read_reference,
    read_results,
    read_rollouts,
    write_csv,
)
from rc_ranking.files import table

pytestmark = pytest.mark.quick

CLEAN = """policy_a,policy_b,progress_a,progress_b,success_a,success_b,preference,difficulty,date
pi0,café,1,0.25,1,0,A,3,2026-04-09
café,pi0,0.5,0.5,0,0,tie,7,2026-04-13
pi0,café,0,0.75,0,0,B,10,2026-05-02
"""
EXPECTED = [
    Pair(*row, datetime(2026, *day, tzinfo=timezone.utc))
    for *row, day in [
        ('pi0', 'café', 1, 0.25, True, False, 'A', 3, (4, 9)),
        ('café', 'pi0', 0.5, 0.5, False, False, 'tie', 7, (4, 13)),
        ('pi0', 'café', 0, 0.75, False, False, 'B', 10, (5, 2)),
    ]
]


def retyped(column, *values, text=CLEAN):
    rows = list(csv.reader(io.StringIO(text)))
    index = rows[0].index(column)
    for row, value in zip(rows[1:], values, strict=False):
        row[index] = value
    stream = io.StringIO()
    csv.writer(stream).writerows(rows)
    return stream.getvalue()


def progress(*values):
    return retyped('progress_b', *values[3:], text=retyped('progress_a', *values[:3]))


SAME = {
    'clean': CLEAN,
    'byte order mark': CLEAN.encode('utf-8-sig'),
    'windows': CLEAN.replace('\n', '\r\n').encode('cp1252'),
    'unicode text': CLEAN.replace(',', '\t').encode('utf-16'),
    'decimal commas': 'sep=;\n' + CLEAN.replace(',', ';').replace('.', ','),
    'title and gaps': '"Week 3, lab B\n\n' + CLEAN.replace('\n', '\n,,,\n\n'),
    'headings': CLEAN.replace('policy_a', 'Policy A').replace('progress_b', ' Progress-B (0-1)'),
    'two files joined': CLEAN.replace('04-09\n', '04-09\n' + CLEAN.splitlines()[0] + '\n'),
    'other columns': CLEAN.replace('\n', ',notes\n'),
    'names': retyped('policy_a', ' PI0\u00a0', 'Cafe\u0301'),
    'names from a log': retyped('policy_a', '\x1b[32mpi0\x1b[0m', 'café\0'),
    'full-width digits': progress('1', '\uff10\uff0e\uff15', '0', '0.25', '0.5', '0.75'),
    'hundreds': progress('100', '50', '0', '25', '50', '75'),
    'percent': progress('100%', '50 %', '0', '25,0%', '50%', '75%'),
    'fractions': progress('4/4', '1/2', '0/3', '1/4', '2/4', '3/4'),
    'words': retyped('success_a', 'Yes', 'FALSE', '0.0'),
    'preferences': retyped('preference', 'Pi0', 'TIE', ' b'),
    'difficulty': retyped('difficulty', '3.0', '7/10'),
    'day first': retyped('date', '09/04/2026', '13/04/2026', '02/05/2026'),
    'month first': retyped('date', '4/9/26', '4/13/26 12:00 AM', '5/2/26'),
    'dates in words': retyped('date', '9 April 2026', 'Apr 13, 2026', '2026-05-02T02:00+02:00'),
    'dates as numbers': retyped('date', '46121', '20260413', '02.05.2026'),
}


@pytest.mark.parametrize('content', SAME.values(), ids=SAME)
def test_files_as_people_save_them_read_alike(saved, content):
    assert list(read_results(saved(content)).pairs()) == EXPECTED


@pytest.mark.parametrize('slip', ['pi0.', 'pi_0', 'pi 0', '\uff50\uff49\uff10'])
def test_a_board_points_out_names_that_may_be_one_policy(saved, slip):
    def doubts(content):
        (board,) = rank(read_results(saved(content)))
        return [note for note in board.notes if 'different policies' in note]

    (doubt,) = doubts(retyped('policy_a', slip))
    assert repr(slip) in doubt
    assert "'pi0'" in doubt
    assert not doubts(retyped('policy_a', 'pi05'))


COUNTED = 'policy_a,policy_b,progress_a,progress_b,Condition count\na,b,67%,0.33,3\na,b,0.1,0,0\n'


def test_a_count_of_conditions_is_read_and_written(saved):
    stream = io.StringIO()
    write_csv(read_results(saved(COUNTED)), stream)
    pairs = read_results(saved(stream.getvalue())).pairs()
    assert [(p.progress_a, p.condition_count) for p in pairs] == [(2 / 3, 3), (0.1, None)]


REFUSED = {
    'line 2: progress is not a whole number of conditions': COUNTED.replace('67%', '50%'),
    'line 2: condition_count is not a whole number': COUNTED.replace(',3', ',2.5'),
    "line 2: condition_count is 'lift'": COUNTED.replace(',3', ',lift'),
    "line 3: progress_a is '-0.5'": retyped('progress_a', '1', '-0.5'),
    "line 3: progress_a is '120'": retyped('progress_a', '1', '120'),
    'line 3: progress is above 1': retyped('progress_a', '1', '1.5'),
    'line 4: progress looks like 0-1': progress('100', '50', '0.5', '25', '50', '0.75'),
    'goes up to 5, so its scale is unclear': progress('5', '2', '0', '2', '3', '4'),
    'line 2: a side is a success, but': retyped('progress_a', '0.4'),
    "line 2: success_b is 'maybe'": retyped('success_b', 'maybe'),
    "line 2: preference is 'C'": retyped('preference', 'C'),
    "line 3: difficulty is '11'": retyped('difficulty', '3', '11'),
    'line 2: policy_a and policy_b are the same': retyped('policy_b', 'Pi0'),
    'line 2: a policy name is missing': retyped('policy_a', ' '),
    "line 2: date is 'April'": retyped('date', 'April'),
    'may have the day or the month first': retyped('date', '01/02/2026', '02/01/2026'),
    'line 2 has 10 cells': CLEAN.replace('0.25', '0,25'),
    'line 3 is not valid CSV': CLEAN.replace('tie', '"tie'),
    'column progress_b is missing': CLEAN.replace('progress_b', 'progres_b'),
    'more than one column date': CLEAN.replace('difficulty', 'Date'),
    'nothing to rank by': 'policy_a,policy_b\na,b\n',
    'no rows under the header': CLEAN.splitlines()[0],
    'no header with the columns policy_a and policy_b': '',
}


@pytest.mark.parametrize(('message', 'content'), REFUSED.items(), ids=REFUSED)
def test_bad_files_are_refused_with_the_place_and_cause(saved, message, content):
    with pytest.raises(ResultsError, match=f'results.csv: .*{message}'):
        read_results(saved(content))


PLAIN = 'policy_a,policy_b,progress_a,progress_b'
SCORED = PLAIN + ',success_a,success_b'


def headed(scale):
    return f'policy_a,policy_b,progress_a {scale},progress_b {scale}'


def read(saved, *lines):
    return read_results(saved('\n'.join(lines)))


@pytest.mark.parametrize(
    ('lines', 'last', 'note'),
    [
        ([headed('(out of 20)'), 'a,b,20,1'], [1, 0.05], 'out of 20'),
        ([headed('[0-5]'), 'a,b,4,50%'], [0.8, 0.5], 'out of 5'),
        ([headed('0-20'), 'a,b,20,1'], [1, 0.05], 'out of 20'),
        ([PLAIN, 'a,b,99.99999999999999,100.00000000000001'], [1, 1], 'as 0-100'),
        ([headed('(%)'), 'a,b,1,0.4'], [1, 0.4], 'as 0-1'),
        ([headed('(0-100)'), 'a,b,8,4'], [0.08, 0.04], 'as 0-100'),
        ([SCORED, 'a,b,100,40,1,0', 'a,b,1,0,0,0'], [0.01, 0], '1% or less: line 3'),
        ([SCORED, 'a,b,100,40.5,1,0', 'a,b,0.5,0,0,0'], [0.005, 0], '1% or less: line 3'),
        ([PLAIN, 'a,b,100,3', 'a,b,57,1'], [0.57, 0.01], '1% or less: line 3'),
    ],
)
def test_the_scale_of_progress_is_read_and_noted(saved, lines, last, note):
    results = read(saved, *lines)
    assert results.progress[-1] == pytest.approx(last)
    assert note in ' '.join(rank(results, 'btd')[0].notes)


@pytest.mark.parametrize(
    ('lines', 'message'),
    [
        ([PLAIN, *['a,b,80,60'] * 40, 'b,a,1,0'], 'line 42: progress looks like 0-1'),
        ([headed('(%)'), *['a,b,100,40'] * 3, 'a,b,1,0.4'], 'line 5: progress looks like 0-1'),
        ([SCORED, 'a,b,4,2,no,no', 'b,a,1,3,no,no'], 'goes up to 4, so its scale is unclear'),
        ([headed('(out of 20)'), 'a,b,21,0'], 'must be from 0 to 20'),
        ([SCORED, 'a,b,100,40,1,0', 'a,b,0.8,60,0,0'], 'line 3: progress looks like 0-1'),
        ([PLAIN, 'a,b,1,0', 'a,#N/A,1,0', '-,b,1,0'], 'line 3, line 4: a policy name is'),
        ([PLAIN + ',site', 'a,b,1,0,x', 'a,b,1,0,#REF!'], "line 3: site holds a spreadsheet's"),
        ([PLAIN + ',date', 'a,b,1,0,25-12-01', 'a,b,1,0,26-01-02'], 'may have the year first'),
        ([PLAIN + ',date', 'a,b,1,0,26-03-25', 'a,b,1,0,26-04-02'], 'may have the year first'),
        (
            [PLAIN + ',agent_a,agent_b', *['a,b,1,0,agent,VLA'] * 2, 'b,a,1,0,agent,agent'],
            'csv: line 4: a policy is an agent in one row',
        ),
        ([headed('(1-5)'), 'a,b,5,1'], 'must rise from 0'),
        ([PLAIN + ',kind', 'a,b,1,0,simulated', 'a,b,1,0,'], 'line 3: kind is blank'),
        ([PLAIN + ',kind,practice', 'a,b,1,0,real,yes'], 'line 2: kind and practice contradict'),
        ([PLAIN + ',scripted', 'a,b,1,0,y', 'a,b,1,0,', 'a,b,1,0,n'], 'line 3: scripted is blank'),
        (['policy_a,policy_b,preference', 'A,B,A', 'B,A,A'], 'line 3: preference may be a side'),
    ],
)
def test_what_could_be_read_two_ways_is_refused(saved, lines, message):
    with pytest.raises(ResultsError, match=message):
        read(saved, *lines)


def test_scores_under_other_headings_are_read_or_named(saved):
    found = read(
        saved, 'Policy A,Policy B,Policy A progress,B progress', 'a,b,0.9999999999999999,0.5'
    )
    assert (found.progress.tolist(), found.notes) == ([[1, 0.5]], ())
    (note,) = read(saved, 'policy_a,policy_b,preference,left progress', 'a,b,A,1').notes
    assert note.endswith("progress_a and progress_b, so this is ignored: 'left progress'.")


def test_an_exact_heading_wins_and_only_the_right_scale_is_taken(saved):
    header = PLAIN + ',progress_a 0-100,Difficulty 0-5,Difficulty 1-10,date'
    rows = ['a,b,1,0,7,0,3,15/04/24', 'a,b,0,0,7,0,4,16/04/25', 'a,b,0,0,7,0,5,15/04/26']
    found = [(p.progress_a, p.difficulty, p.date.year) for p in read(saved, header, *rows).pairs()]
    assert found == [(1, 3, 2024), (0, 4, 2025), (0, 5, 2026)]


def test_yes_or_no_columns_give_the_kind(saved):
    rows = ['a,b,1,0,no,', 'a,b,1,0,yes,', 'a,b,1,0,yes,yes']
    results = read(saved, PLAIN + ',Simulated,practice', *rows)
    assert [pair.kind for pair in results.pairs()] == ['real', 'simulated', 'practice']
    assert not read(saved, PLAIN + ',kind', 'a,b,1,0,real', 'a,b,1,0,').kind.any()


def test_a_merged_cell_holds_for_all_its_rows(tmp_path):
    workbook = openpyxl.Workbook()
    header = ['kind', 'embodiment', *PLAIN.split(',')]
    for row in (header, ['simulated', 'g1', 'a', 'b', 1, 0], [], [None, None, 'b', 'a', 1, 0]):
        workbook.active.append(row)
    workbook.active.merge_cells('A2:A4')
    workbook.active.merge_cells('B2:B4')
    workbook.save(tmp_path / 'a.xlsx')
    ((embodiment, kind, part),) = read_results(tmp_path / 'a.xlsx').by_board()
    assert (embodiment, kind, len(part)) == ('g1', 'simulated', 2)


def test_rows_commented_out_are_left_out_and_named(saved):
    results = read(saved, PLAIN, '#a,b,0,1', 'a,b,1,0', '# redo', '# fell, so, we, ran, again')
    assert (len(results), results.place(0)) == (1, 'line 3')
    assert results.notes == ('Rows that start with # are left out as comments: line 2, line 5.',)


def test_a_hash_elsewhere_or_after_an_apostrophe_is_data(saved):
    results = read(saved, PLAIN, "'#a,b,1,0", 'b,#a,0.5,0')
    results = pickle.loads(pickle.dumps(results))
    assert (results.policies, len(results), results.place(0)) == (('#a', 'b'), 2, 'line 2')
    with pytest.raises(ResultsError, match='every row starts with #'):
        read(saved, 'trial,' + PLAIN, '#1,a,b,1,0', '#2,a,b,0.5,0')


@pytest.mark.parametrize(
    ('name', 'encoding', 'read_as'),
    [
        ('café', 'cp1252', 'Windows-1252'),
        ('робот', 'cp1251', 'Windows-1252'),
        ('模型', 'gbk', 'Windows-1252'),
        ('模型', 'utf-16', 'UTF-16'),
    ],
)
def test_any_encoding_but_utf_8_is_noted(saved, name, encoding, read_as):
    text = CLEAN.replace('café', name)
    (note,) = read_results(saved(text.encode(encoding))).notes
    assert f'was read as {read_as}' in note
    assert not read_results(saved(text)).notes


@pytest.mark.parametrize('name', ['café', 'voilà', 'Ölçü'])
@pytest.mark.parametrize('first', ['utf-8', 'utf-8-sig'])
def test_a_file_of_two_encodings_splits_no_policy(saved, name, first):
    content = f'{PLAIN}\n{name},b,1,0\n'.encode(first) + f'b,{name},1,0\n'.encode('cp1252')
    with pytest.raises(ResultsError, match=r'save .* as CSV \(UTF-8\)'):
        read_results(saved(content))


def download(header, *rows):
    return '\r\n'.join([header, *rows, '']).encode('utf-8-sig')


def test_joined_downloads_count_each_id_once(saved):
    rows = ['a,b,1,0,x1', 'a,b,1,0,x2', 'b,a,1,0,x3']
    earlier = download(PLAIN + ',id', *rows[:2])
    results = read_results(saved(earlier + download(PLAIN + ',id', *rows)))
    assert [results.place(row) for row in range(len(results))] == ['line 2', 'line 3', 'line 7']
    assert results.notes[0].endswith('left out: line 5, line 6.')

    corrected = download(PLAIN + ',id', 'a,b,0.5,0,x2')
    with pytest.raises(ResultsError, match="line 3 and line 5 have the same id, 'x2', but differ"):
        read_results(saved(earlier + corrected))


def test_blank_ids_and_ids_that_restart_for_each_policy_are_no_repeats(saved):
    rows = ['a,t,1,1', 'b,t,1,1', 'a,u,1,1', 'a,t,0,', 'a,t,0,']
    once = download('policy,task,success,id', *rows)
    again = download('policy,task,success,id', rows[0])
    assert len(read_rollouts(saved(once)).success) == 5
    assert len(read_rollouts(saved(once + again)).success) == 5


@pytest.mark.parametrize(
    ('rows', 'preference'),
    [
        (['b,a,,,A'], 1),
        (['B,A,,,A', 'B,C,,,A'], 1),
        (['B,A,,,A', 'B,C,,,C'], 0),
        (['B,A,1,0,A'], 1),
        (['B,A,0,1,A'], 0),
    ],
)
def test_policies_named_like_the_sides(saved, rows, preference):
    results = read(saved, PLAIN + ',preference', *rows)
    stream = io.StringIO(newline='')
    write_csv(results, stream)
    assert results.preference[0, 0] == read(saved, stream.getvalue()).preference[0, 0] == preference


def test_a_disputed_difficulty_is_noted_with_its_lines(saved):
    rows = ['a,b,1,0,s,4,g1', 'a,b,1,0,s,4,yam', 'a,b,1,0,s,5,yam']
    rows += ['a,b,1,0,t,10,yam', 'a,b,1,0,t,1,yam']
    board = rank(read(saved, PLAIN + ',task,difficulty,embodiment', *rows), 'dcr')[1]
    assert "'t': 1 at line 6, 10 at line 5" in ' '.join(board.notes)


def test_a_reference_score_with_a_comma_is_not_guessed(saved):
    with pytest.raises(ResultsError, match=r'line 2: .* thousands or decimals'):
        read_reference(saved('policy;score\na;1,612\nb;987'))
    assert read_reference(saved('policy;score\na;1,612\nb;0,987')) == {'a': 1.612, 'b': 0.987}


def test_a_placeholder_is_no_task(saved):
    results = read_results(saved('policy_a,policy_b,preference,task\na,b,A,N/A\na,b,B,fold'))
    assert [pair.task for pair in results.pairs()] == [None, 'fold']


def test_a_workbook_with_a_cover_sheet_and_a_title(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(['Read me'])
    sheet = workbook.create_sheet('pairs')
    for row in (['Week 3'], [], CLEAN.splitlines()[0].split(',')):
        sheet.append([None, *row])
    for pair in EXPECTED:
        sheet.append([None, *list(vars(pair).values())[:8], pair.date.date()])
    workbook.save(tmp_path / 'a.xlsx')
    assert list(read_results(tmp_path / 'a.xlsx').pairs()) == EXPECTED

    sheet['I5'] = '#DIV/0!'
    workbook.save(tmp_path / 'a.xlsx')
    with pytest.raises(ResultsError, match="row 5: difficulty is '#DIV/0!'"):
        read_results(tmp_path / 'a.xlsx')
    workbook.copy_worksheet(sheet)
    workbook.save(tmp_path / 'a.xlsx')
    with pytest.raises(ResultsError, match='more than one sheet'):
        read_results(tmp_path / 'a.xlsx')


def workbook_with_a_note(path, cell):
    workbook = openpyxl.Workbook()
    for row in csv.reader(CLEAN.splitlines()):
        workbook.active.append(row)
    workbook.active[cell] = 'ask about this'
    workbook.active['XFD9999'].number_format = '0.0'
    workbook.save(path)
    return path


@pytest.mark.parametrize('cell', ['K2', 'Z40', 'AZ5000'])
def test_a_note_beside_the_table_is_passed_over(tmp_path, cell):
    assert list(read_results(workbook_with_a_note(tmp_path / 'a.XLSX', cell)).pairs()) == EXPECTED


@pytest.mark.parametrize('cell', ['AZ1048576', 'XFD5000', 'A1048576'])
def test_a_cell_too_far_away_is_named(tmp_path, cell):
    with pytest.raises(ResultsError, match=rf'reaches (down )?to cell {cell}\b'):
        read_results(workbook_with_a_note(tmp_path / 'a.xlsx', cell))


def ods(path, rows_between, last_cell):
    def row(*texts):
        cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
        return ''.join(map(cell.format, texts))

    gap = '<table:table-cell table:number-columns-repeated="51"/>'
    with zipfile.ZipFile(path, 'w') as archive:
        archive.writestr('mimetype', 'application/vnd.oasis.opendocument.spreadsheet')
        archive.writestr('META-INF/manifest.xml', '<manifest:manifest/>')
        archive.writestr(
            'content.xml',
            '<office:document-content><table:table table:name="pairs">'
            f'<table:table-row>{row(*PLAIN.split(","))}</table:table-row>'
            f'<table:table-row>{row("a", "b", 1, 0)}</table:table-row>'
            f'<table:table-row table:number-rows-repeated="{rows_between}">{gap}</table:table-row>'
            f'<table:table-row>{gap}{row(*last_cell)}</table:table-row>'
            '</table:table></office:document-content>',
        )
    return path


def test_an_ods_sheet_is_measured_by_its_values(tmp_path):
    assert len(read_results(ods(tmp_path / 'a.ods', 1048573, []))) == 1
    assert len(read_results(ods(tmp_path / 'a.ods', 50, ['note']))) == 1
    with pytest.raises(ResultsError, match='reaches to cell AZ1048576'):
        read_results(ods(tmp_path / 'a.ods', 1048573, ['note']))


def test_a_broken_workbook(saved):
    with pytest.raises(ResultsError, match='not a workbook'):
        read_results(saved(b'PK\x03\x04 cut short', 'a.xlsx'))


def test_limits_of_size(saved, tmp_path, monkeypatch):
    monkeypatch.setattr(table, 'MOST_BYTES', 1000)
    monkeypatch.setattr(table, 'MOST_ROWS', 2)
    with zipfile.ZipFile(tmp_path / 'a.xlsx', 'w', zipfile.ZIP_DEFLATED) as archive:
        archive.writestr('sheet', ' ' * 2000)
    for path in (tmp_path / 'a.xlsx', saved(CLEAN * 9, 'long.csv'), saved(CLEAN)):
        with pytest.raises(ResultsError, match='limit of'):
            read_results(path)


def test_the_export_reads_back_and_holds_no_formula(saved, simulate):
    texts = ['=1+1', '@sum', "'-x", '+a;=b', "it's", 'a, "b"\nc', 'None']
    pairs = [
        replace(
            pair, policy_a=f'=1+{pair.policy_a}', instruction=texts[row % 7], task=texts[row % 7]
        )
        for row, pair in enumerate(simulate(pairs=60, sites=3).pairs())
    ]
    pairs.append(Pair('#a', 'b', 1, 1 / 3, False, pool='p', kind='scripted', agent_a=True))
    stream = io.StringIO(newline='')
    write_csv(pairs, stream)
    cells = [cell for row in csv.reader(io.StringIO(stream.getvalue())) for cell in row]
    assert not any(cell.startswith(tuple('=+-@')) for cell in cells)
    before, after = Results.from_pairs(pairs), read_results(saved(stream.getvalue()))
    assert list(after.pairs()) == list(before.pairs())
    assert rank(replace(after, place=before.place)) == rank(before)


def write_session(folder, name, text=None, **sides):
    (folder / 'evaluation_sessions' / name).mkdir(parents=True)
    session = {
        'evaluation_location': 'lab',
        'language_instruction': 'stack',
        'preference': 'TIE',
        'session_creation_timestamp': '2025-04-15T10:00:00.5',
        'policies': {
            letter: {'policy_name': policy, 'binary_success': success, 'partial_success': made}
            for letter, (policy, success, made) in sides.items()
        },
    }
    path = folder / 'evaluation_sessions' / name / 'metadata.yaml'
    path.write_text(text or yaml.safe_dump(session))


def test_a_roboarena_dump_says_what_it_leaves_out(tmp_path):
    write_session(tmp_path, 'one', A=('x', 1, 1.0), B=('y', 0, 0.3), C=('z', 0, 0))
    write_session(tmp_path, 'two', C=('x', 0, 0), D=('y', None, None))
    (tmp_path / 'evaluation_sessions' / 'three').mkdir()
    results = read_results(tmp_path)
    scene, alone = results.scenes()
    moment = datetime(2025, 4, 15, 10, 0, 0, 500_000, timezone.utc)
    sides = Side('x', 1, True, 'tie'), Side('y', 0.3, False, 'tie'), Side('z', 0, False)
    assert scene == Scene(sides, None, moment, 'lab', 'droid', instruction='stack')
    assert alone.sides == (Side('x', 0, False),)
    assert 'Unscored rollouts are left out (1 in all, such as in two)' in results.notes[0]
    assert 'such as three' in results.notes[1]
    assert set(results.notes) < set(rank(results)[0].notes)


def test_a_session_too_large_for_one_trial_keeps_every_rollout(tmp_path):
    sides = zip('ABCDEFGHIJ', 'abcaefghij', strict=True)
    write_session(tmp_path, 'one', **{letter: (policy, 0, 0.5) for letter, policy in sides})
    scenes = read_results(tmp_path).scenes()
    assert [''.join(side.policy for side in scene.sides) for scene in scenes] == ['abcefghi', 'aj']


def test_a_session_may_use_merges(tmp_path):
    text = 'policies: {A: &a {policy_name: x, binary_success: 1}, B: {<<: *a, policy_name: y}}'
    write_session(tmp_path, 'one', text)
    assert read_results(tmp_path).success.tolist() == [[1, 1]]


@pytest.mark.parametrize(
    ('text', 'message'),
    [
        (None, 'not full'),
        ('policies: [', 'cannot read'),
        ('policies: [a]', 'must map policies'),
        ('[' * 60 + ']' * 60, 'nested too deeply'),
        ('preference: [a]', 'a list or a map'),
        ('a: !!python/name:os.getcwd', 'cannot read'),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_session_is_named(tmp_path, text, message):
    write_session(tmp_path, 'bad', text, A=('x', 1, 0.5), B=('y', 0, 0))
    with pytest.raises(ResultsError, match=f'session bad: .*{message}'):
        read_results(tmp_path)
