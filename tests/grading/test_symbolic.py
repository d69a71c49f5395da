from concurrent.futures import ThreadPoolExecutor

from thinktwice.grading import grade


def test_threads_get_their_own_verdicts():
    def correct(n):
        return grade(rf"\boxed{{\sqrt{{{n * n + n % 2}}}}}", n, "math").correct

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(correct, range(2, 14))) == [True, False] * 6


def test_tower_of_exponents_times_out_in_a_thread_and_the_worker_recovers():
    with ThreadPoolExecutor(1) as pool:
        verdict = pool.submit(grade, r"\boxed{9^{9^{9^{9}}}}", "7", "math").result()
    assert (verdict.outcome, verdict.detail) == ("wrong", "timeout")
    assert grade(r"\boxed{\sqrt{12}}", r"2\sqrt3", "math").correct
