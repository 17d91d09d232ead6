import threading

from clearwell.live.loop import Loop


def test_a_failure_stops_no_other_job_is_logged_once_and_shows_until_it_is_mended(caplog):
    divisors, done = [0], []

    def work(attempt):
        attempt("Dividing", lambda: 1 / divisors[-1])
        attempt("Counting", lambda: done.append(True))

    loop = Loop("Working", work, threading.Event(), rest=1)
    loop.go_round()
    loop.go_round()
    assert (loop.problems, len(done), len(caplog.records)) == (["Dividing failed: division by zero"], 2, 1)
    divisors.append(1)
    loop.go_round()
    assert loop.problems == []
