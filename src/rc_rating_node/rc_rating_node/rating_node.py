"""Hosts the arena, and publishes its leaderboard and pair requests."""

import gc
import logging
from dataclasses import asdict
from typing import Any

from rclpy.node import Node

from rc_arena.arena import Arena
from rc_arena.members import pool
from rc_arena.rating.fit import Fit, FittedBoard
from rc_arena.settings import ArenaSettings
from rc_core.models import parse
from rc_msgs.msg import Board, Leaderboard, PairRequest, PairRequests, Rating
from rc_runtime import qos, topics
from rc_runtime.diagnostics import ERROR, OK, Health, publish_diagnostics
from rc_runtime.parameters import declare
from rc_runtime.process import run_node
from rc_runtime.scheduling import Inbox


class RatingNode:
    """Runs an arena, and publishes its fits, its pair requests and its health."""

    def __init__(self, node: Node) -> None:
        self._node = node
        settings = _declare_settings(node)
        self._leaderboard = node.create_publisher(Leaderboard, topics.LEADERBOARD, qos.STATE)
        self._requests = node.create_publisher(PairRequests, topics.PAIR_REQUESTS, qos.STATE)
        logging.getLogger('rc_arena').addHandler(_RosLog(node))
        inbox = Inbox(node)
        self._arena = Arena(
            settings,
            on_fit=lambda fit: inbox.post(self._publish_fit, fit),
            on_demand=lambda demand: inbox.post(self._publish_demand, demand),
        )
        gc.freeze()  # or each full collection would walk every module, and stall the relay
        publish_diagnostics(node, self._health)
        node.get_logger().info(f'Listening on {self._arena.address}, with {settings.ledger}')

    def close(self) -> None:
        self._arena.close()
        self._publish_demand([])

    def _publish_fit(self, fit: Fit) -> None:
        message = Leaderboard(boards=[_board(board) for board in fit.boards])
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._leaderboard.publish(message)

    def _publish_demand(self, demand: list[pool.PairRequest]) -> None:
        requests = [PairRequest(**each._asdict()) for each in demand]
        self._requests.publish(PairRequests(requests=requests))

    def _health(self) -> Health:
        values = asdict(self._arena.status())
        failures = values.pop('fit_failure'), *values.pop('task_failures')
        if any(failures):
            return Health(ERROR, '; '.join(filter(None, failures)), values)
        return Health(OK, f'listening on {self._arena.address}', values)


class _RosLog(logging.Handler):
    """Passes the arena's log, which has nothing but errors, to the node's."""

    def __init__(self, node: Node) -> None:
        super().__init__()
        self._logger = node.get_logger()

    def emit(self, record: logging.LogRecord) -> None:
        self._logger.error(record.getMessage())


def _declare_settings(node: Node) -> ArenaSettings:
    values: dict[str, object] = {}
    for name, field in ArenaSettings.model_fields.items():
        default: Any = field.default
        if not isinstance(default, int | float):
            default = str(default)
        values[name] = declare(node, name, default, field.description or '')
    return parse(ArenaSettings, values)


def _board(board: FittedBoard) -> Board:
    return Board(
        embodiment=board.embodiment,
        kind=board.kind,
        method=board.method,
        pairs=board.pairs,
        ratings=[
            Rating(policy=r.policy, rating=r.rating, low=r.low, high=r.high, trials=r.trials)
            for r in board.ratings
        ],
        notes=list(board.notes),
    )


def main() -> None:
    run_node('rating_node', RatingNode)


if __name__ == '__main__':
    main()
