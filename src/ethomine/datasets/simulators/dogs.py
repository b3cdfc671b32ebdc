"""Simulated dog training with the six commands of Hemant et al., as an observer would code it.

Each dog has its own trainer and several sessions. What is planted:

- Each command draws its own response, more reliably and faster from session to session.
- A dog that obeys is rewarded: with a `click` and then a `treat` in the `clicker` group, and with
  `praise` in the `voice` group.
- A dog that obeyed the last command is likelier to obey the next.
- Dogs also sniff, scratch and look away at random, and are occasionally out of sight.
"""

import numpy as np
import pandas as pd

from ethomine.core.seeds import create_rng

CORRECT_RESPONSES = {
    "sit": "sits",
    "run": "runs",
    "catch": "catches",
    "stand": "stands",
    "jump": "jumps",
    "bark": "barks",
}
COMMAND_LOG_ODDS = {"sit": 1.2, "run": 0.6, "catch": -0.6, "stand": 0.0, "jump": 0.3, "bark": -1.0}
"""The log odds that an average dog obeys, half way through its training."""
REWARDS = {"clicker": ("click", "treat"), "voice": ("praise",)}
IDLE_BEHAVIOURS = ("sniffs", "scratches", "looks away")
OUT_OF_SIGHT = "out of sight"
_PREVIOUS_OUTCOME_EFFECT = 0.8
_FINAL_PAUSE_SECONDS = 10


def simulate(
    seed: int, dogs: int = 12, sessions: int = 6, commands: int = 30, learning: float = 2.5
) -> dict[str, pd.DataFrame]:
    """Simulate `sessions` sessions of `commands` commands for each of `dogs` dogs.

    `learning` is the rise in the log odds of obeying from the first session to the last. The tables
    are ``events``, in seconds from each session's start; ``observations``, with each session's
    duration; ``animals``; and ``truth``, with each command's true probability of being obeyed.

    >>> simulate(1, dogs=2, sessions=1)["events"].columns.tolist()
    ['session', 'time', 'end', 'animal', 'behaviour', 'dog', 'training']
    """
    events, animals, truth = [], [], []
    for number in range(1, dogs + 1):
        dog, trainer = f"dog {number:02}", f"trainer {number:02}"
        training = list(REWARDS)[number % 2]
        animals += [(dog, "dog"), (trainer, "trainer")]
        rng = create_rng(seed, "dogs", dog)
        baseline_skill = rng.normal(0, 0.6)
        for day in range(sessions):
            session = f"{dog} session {day + 1}"
            skill = baseline_skill + learning * (day / max(sessions - 1, 1) - 0.5)
            rows, trials = _simulate_session(rng, commands, skill, REWARDS[training])
            events += [
                (session, time, end, dog if is_dog else trainer, behaviour, dog, training)
                for time, end, is_dog, behaviour in sorted(rows)
            ]
            truth += [(session, dog, *trial) for trial in trials]
    columns = ["session", "time", "end", "animal", "behaviour", "dog", "training"]
    table = pd.DataFrame(events, columns=columns)
    ends = np.ceil(table.groupby("session", sort=False)["end"].max()) + _FINAL_PAUSE_SECONDS
    return {
        "events": table,
        "observations": ends.rename("duration_s").reset_index(),
        "animals": pd.DataFrame(animals, columns=["animal", "role"]),
        "truth": pd.DataFrame(truth, columns=["session", "dog", "command", "chance", "obeyed"]),
    }


def _simulate_session(
    rng: np.random.Generator, commands: int, skill: float, rewards: tuple[str, ...]
) -> tuple[list[tuple[float, float, bool, str]], list[tuple[str, float, bool]]]:
    """Return the rows (time, end, is_dog, behaviour) and the truth of each command."""
    rows, trials = [], []
    time, obeyed = 0.0, False

    def add_event(start: float, is_dog: bool, behaviour: str, seconds: float = 0.0) -> None:
        rows.append((round(start, 2), round(start + seconds, 2), is_dog, behaviour))

    for command in map(str, rng.choice(list(CORRECT_RESPONSES), commands)):
        time += rng.uniform(12, 20)
        add_event(time, False, command)
        if rng.random() < 0.03:
            add_event(time - 2, True, OUT_OF_SIGHT, 8)
            continue
        log_odds = COMMAND_LOG_ODDS[command] + skill + _PREVIOUS_OUTCOME_EFFECT * (obeyed - 0.5)
        probability = 1 / (1 + np.exp(-log_odds))
        obeyed = bool(rng.random() < probability)
        trials.append((command, probability, obeyed))
        response_time = time + min(rng.lognormal(-0.15 * skill, 0.35), 2.8)
        if obeyed:
            add_event(response_time, True, CORRECT_RESPONSES[command])
            for step, reward in enumerate(rewards if rng.random() < 0.9 else ()):
                add_event(response_time + rng.uniform(0.3, 0.8) + step, False, reward)
        elif rng.random() < 0.35:
            wrong_responses = [act for cue, act in CORRECT_RESPONSES.items() if cue != command]
            add_event(response_time, True, str(rng.choice([*IDLE_BEHAVIOURS, *wrong_responses])))
        if rng.random() < 0.4:
            add_event(time + rng.uniform(4, 9), True, str(rng.choice(IDLE_BEHAVIOURS)))
    return rows, trials
