"""What every benchmark shares: one clock, the CartPole yardstick and one way to report."""

import time


def seconds_per_call(function, budget=1.0, clock=time.process_time):
    """The best mean of five batches of calls, after one call to warm up. CPU time by default."""
    function()
    means = []
    for _ in range(5):
        calls, batch, start = 0, 1, clock()
        while (spent := clock() - start) < budget / 5:
            for _ in range(batch):
                function()
            calls += batch
            batch = max(1, calls // 4)
        means.append(spent / calls)
    return min(means)


def steps_per_second(env, policy, budget=1.0):
    """A plain loop with resets. `policy()` returns an action."""
    env.reset(seed=0)

    def step():
        _, _, terminated, truncated, _ = env.step(policy())
        if terminated or truncated:
            env.reset()

    return 1 / seconds_per_call(step, budget)


def report(what, figure, target=""):
    print(f"{what:<72} {figure:>26}  {target}", flush=True)
