# The names that every rule file uses. The directives that all script rules share (log, conda
# environment, default resources, wildcard constraint, code hash) are in `rule_defaults.py`.

from ethomine.workflow.plan import build_name_pattern
from ethomine.workflow.resources import scale_with_input

study = plan.study
match_analyses = plan.match_analyses
select_settings = plan.select_settings
require_sources = plan.require_sources
require_table = plan.require_table
get_animals_path = plan.get_animals_path
count_data_threads = plan.count_data_threads

# On a cluster, the short steps of a small study run on the login node and skip the queue.
IS_SMALL_STUDY = sum(map(plan.count_raw_bytes, study.data)) < 500_000_000


wildcard_constraints:
    dataset=build_name_pattern(study.data),
    analysis=build_name_pattern(study.analyses),
