// Times short processes. Node takes longer to start one than the hook takes to run, so Python does it.
import { execFileSync } from "node:child_process";

export const PYTHON = "/usr/bin/python3";

const TIMER = `
import json, os, statistics, sys, time
rounds, env, rest = json.load(sys.stdin)
def run(step):
    files = [(os.POSIX_SPAWN_OPEN, 0, step.get("stdin", os.devnull), os.O_RDONLY, 0),
             (os.POSIX_SPAWN_OPEN, 1, step.get("stdout", os.devnull), os.O_WRONLY | os.O_CREAT, 0o600)]
    time.sleep(rest / 1000)
    start = time.perf_counter()
    _, status = os.waitpid(os.posix_spawn(step["argv"][0], step["argv"], env, file_actions=files), 0)
    assert status == 0, step
    return (time.perf_counter() - start) * 1000
print(json.dumps([statistics.median(own) for own in zip(*[[run(step) for step in steps] for steps in rounds])]))
`;

/**
 * Runs the rounds in order, and gives the median milliseconds of each place in a round.
 * @param {{argv: string[], stdin?: string, stdout?: string}[][]} rounds
 * @param {Record<string, string>} [env] All that the processes get.
 * @param {number} [restMs] A pause before each process.
 * @returns {number[]}
 */
export function medians(rounds, env = {}, restMs = 0) {
  const input = JSON.stringify([rounds, env, restMs]);
  return JSON.parse(execFileSync(PYTHON, ["-c", TIMER], { input, encoding: "utf8" }));
}
