"""Runs each stage with the command that a user would type. A stage that is done is not repeated."""

import json
import os
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import yaml

from bench.circle.plain_loop import LOOPS, ROBOT, Checkpoint
from bench.loop import COLOSSEUM
from rc_arena.results import ScoredRollout, read_rollout_table
from rc_cli.ledger_options import find_settings
from rc_core.child_process import variables_for
from rc_core.trials.assignment import scene_seed
from rc_sim.task import TASK

CAMERA, SIZE = 'front', (80, 60)
# The scripted policy takes 4 s. Given more, a copy of it would pick the cube up again.
TIMEOUT = 4.5
CHECKPOINTS = 8  # the early one is the first of these
# A margin so narrow that one policy's question is never answered before its last scene.
_TO_THE_END = {'margin': 0.01}
# LeRobot's ACT, as small as it comes, and without weights that would have to be downloaded.
_TRAINING = {
    'dataset.repo_id': 'lab/careful',
    'dataset.video_backend': 'pyav',
    'dataset.use_imagenet_stats': False,
    'policy.type': 'act',
    'policy.device': 'cpu',
    'policy.push_to_hub': False,
    'policy.pretrained_backbone_weights': None,
    'policy.use_vae': False,
    'policy.dim_model': 128,
    'policy.n_heads': 4,
    'policy.dim_feedforward': 256,
    'policy.n_encoder_layers': 1,
    'policy.dropout': 0,
    'policy.chunk_size': 60,
    'policy.n_action_steps': 30,
    'use_policy_training_preset': False,
    'optimizer.type': 'adamw',
    'optimizer.lr': 5e-4,
    'optimizer.fused': True,
    'optimizer.grad_clip_norm': 1,
    'scheduler.type': 'cosine_annealing_with_warmup',
    'scheduler.num_warmup_steps': 100,
    'accelerator.mixed_precision': 'bf16',
    'batch_size': 16,
    'num_workers': 0,
    'log_freq': 100,
    'trackio.enable': False,
}


class Circle:
    """Keeps all of its files in one folder."""

    def __init__(self, folder: Path, environment: Path, steps: int) -> None:
        self._folder, self._environment, self._steps = folder, environment, steps
        self._python = str(environment / 'bin/python')
        saved = {'late': steps, 'early': steps // CHECKPOINTS}
        self._checkpoints = {name: f'run/checkpoints/{step:06d}' for name, step in saved.items()}
        folder.mkdir(parents=True, exist_ok=True)

    def collect(self, scenes: int) -> None:
        shutil.copy(Path(__file__).with_name('expert.py'), self._folder)
        careful = {'python': 'expert:careful', 'cameras': [CAMERA]}
        self._run_lab('collect.yaml', scenes, policies={'careful': careful}, question=_TO_THE_END)

    def export(self) -> dict[str, int]:
        if not (self._folder / 'dataset').exists():
            frames = '--camera', CAMERA, '--size', '{}x{}'.format(*SIZE), '--codec', 'lossless'
            chosen = '--policy', 'careful', '--success'
            self._colosseum('dataset', 'export', 'dataset', 'collect.yaml', *chosen, *frames)
        info = json.loads((self._folder / 'dataset/meta/info.json').read_text())
        return {key: info[f'total_{key}'] for key in ('episodes', 'frames')}

    def train(self) -> None:
        if (self._folder / self._checkpoints['late']).exists():
            return
        last = 'run/checkpoints/last/pretrained_model/train_config.json'
        settings: dict[str, object] = {'config_path': last, 'resume': True}
        if not (self._folder / last).exists():
            lengths = {'steps': self._steps, 'save_freq': self._steps // CHECKPOINTS}
            settings = _TRAINING | lengths | {'dataset.root': 'dataset', 'output_dir': 'run'}
        flags = [f'--{k}={v if isinstance(v, str) else json.dumps(v)}' for k, v in settings.items()]
        variables = variables_for(self._python) | {'OMP_NUM_THREADS': '1', 'HF_HUB_OFFLINE': '1'}
        command = [self._environment / 'bin/lerobot-train', *flags]
        subprocess.run(command, cwd=self._folder, env=variables, check=True)

    def compare(self, most_scenes: int) -> list[ScoredRollout]:
        """Ask whether the late checkpoint is the better one."""
        return self._serve('lab.yaml', most_scenes, ['late', 'early'], {})

    def measure(self, scenes: int) -> list[ScoredRollout]:
        """Run the late one alone, since a clear question is answered after few scenes."""
        return self._serve('late.yaml', scenes, ['late'], _TO_THE_END)

    def report(self) -> str:
        """Write the report, and return its verdict."""
        return self._colosseum('report', 'lab.yaml', '-o', 'lab-report.html').splitlines()[0]

    def answer(self) -> dict[str, object]:
        return dict(json.loads(self._colosseum('question', 'answer', 'lab.yaml', '--json')))

    def in_loop(self, loop: str, name: str, rollouts: list[ScoredRollout]) -> list[float]:
        """Return the checkpoint's progress in one of the LOOPS, on the scenes of these rollouts."""
        file = self._folder / f'{loop}-{name}.json'
        known = json.loads(file.read_text()) if file.exists() else {}
        if trials := [each.trial for each in rollouts if each.trial not in known]:
            model = self._folder / self._checkpoints[name] / 'pretrained_model'
            steps = round(TIMEOUT * ROBOT.control_rate)
            with closing(Checkpoint(self._python, model)) as checkpoint:
                for trial in trials:
                    known[trial] = LOOPS[loop](checkpoint, scene_seed(trial), steps)
                    file.write_text(json.dumps(known))
        return [known[each.trial] for each in rollouts]

    def _serve(
        self, file: str, scenes: int, names: list[str], question: dict[str, float]
    ) -> list[ScoredRollout]:
        task = TASK.model_dump(mode='json', include={'instruction', 'difficulty', 'conditions'})
        self._run_lab(
            file,
            scenes,
            profile='dataset/profile.yaml',
            environment=str(self._environment),
            policies={name: {'lerobot': self._checkpoints[name]} for name in names},
            tasks=[task | {'timeout': TIMEOUT}],
            question=question,
        )
        return read_rollout_table(find_settings(self._folder / file))

    def _run_lab(self, file: str, scenes: int, **keys: object) -> None:
        """A lab that is run again goes on where it was, or only gives its answer."""
        robot = {'embodiment': 'so101', 'backend': 'sim', 'cameras': [CAMERA]}
        lab = {'robot': robot, **keys, 'scenes': scenes, 'arena': {'pages': 'off'}}
        (self._folder / file).write_text(yaml.safe_dump(lab, sort_keys=False))
        self._colosseum('lab', 'run', file, '--unattended')

    def _colosseum(self, *words: str) -> str:
        # The model shares two cores with the site.
        variables = os.environ | {'OMP_NUM_THREADS': '1'}
        command = [str(COLOSSEUM), *words]
        return subprocess.check_output(command, cwd=self._folder, env=variables, text=True)
