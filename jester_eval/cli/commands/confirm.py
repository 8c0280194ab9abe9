from jester_eval.cli.output import follow_up, print_boards
from jester_eval.cli.stored import BEST, RefittingCommand
from jester_eval.common.errors import UserError
from jester_eval.common.settings import build
from jester_eval.evaluation.plan import Plan
from jester_eval.models import Model
from jester_eval.splits import Scheme


class Confirm(RefittingCommand):
    """Score the winner of the latest sweep, or of sweep=ID, or run=ID, on the users whom the sweep set aside.

    jester-eval -m model=svd model.rank=5,10,20 split.reserve=0.2
    jester-eval confirm
    """

    run: str = BEST

    def execute(self) -> None:
        store = self.tracking.open()
        winner = self.chosen_run(store, self.run)
        config = winner.config
        if not config["split"]["reserve"]:
            raise UserError(f"{winner.about['name']} set no users aside. Run the sweep with split.reserve=0.2 first.")
        from jester_eval.jobs import Job, run_job
        from jester_eval.report.leaderboard import Leaderboard

        source, ratings = self.data_of(winner)
        scheme = build(config["split"] | {"score_reserved": True}, Scheme)
        plan = Plan(**{key: config[key] for key in Plan.defaults()})
        command = winner.about["command"] and f"{winner.about['command']} && {follow_up('confirm', self.tracking)}"
        job = Job(
            source.config(), scheme, scheme.split(ratings, plan.seed), build(config["model"], Model), plan, command
        )
        swept = build(config["split"], Scheme).split(ratings, plan.seed)
        now = job.about["fingerprints"] | {"split": swept.fingerprint}
        for part in ("texts", "split"):
            if now[part] != winner.about["fingerprints"][part]:
                raise UserError(f"The {part} changed after the sweep. Bring the original back, or run the sweep again.")
        result, _ = run_job(job, store.beside(str(winner.run_id)), folder=None)
        print(f"The winner is {winner.label}, with RMSE {winner.metrics['rmse']:.3f} in the sweep that chose it.")
        print_boards([Leaderboard([result])])
