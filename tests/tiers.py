"""Which tests `make test` leaves to `make test-all`, so that CI ends in time on a slow machine.

An export takes about a minute to make. So `make test` has two: the attention model's, with every
learner, and `imported`, a made-up pretrained Transformer with its default learner. `make test-all`
adds the LSTM's, XLA's, an ensemble's and that of `transformer`, which is trained from scratch.
"""

TRANSFORMERS = ("imported", "transformer")
RECURRENT = ("attention", "lstm")  # only their search can be compiled by XLA
_FILES = (
    "tests/exporting/test_xla.py",
    "tests/api/test_manual.py",
    "tests/training/test_ensembles.py",
    "tests/training/test_devices.py",
    "tests/training/test_from_python.py",
    "tests/server/test_page_mishaps.py",
    "tests/serving/test_examples.py",
    "tests/exporting/test_saved_model.py",
)
_RELEASES = ("0.3.0", "0.4.0", "0.5.0")  # the oldest two and the newest are always opened
_SLOW_ON_A_TRANSFORMER = (
    "test_margin.py",
    "test_keras.py",
    "test_the_next_call_reflects_an_update",
    "test_a_post_edit_with_spans_carries_over_to_other_spans",
    "test_the_sentences_of_a_segment_are_learnt_in_one_step",
)
# Each takes many seconds. Most have a neighbour in `make test` that covers the same code.
_SLOW = {
    "test_a_host_without_this_package_translates_learns_and_keeps_it",
    "test_each_term_is_written_beside_the_spans[lstm-none]",
    "test_a_plain_host_keeps_what_its_export_learnt_and_refuses_anothers[0.1.0]",
    "test_a_checkpoint_holds_the_vocabulary_the_weights_and_the_optimiser[attention]",
    "test_the_graph_optimiser_keeps_every_guard[memory]",
    "test_its_export_and_state_folder_give_what_they_gave[0.6.0-lost]",
    "test_its_export_and_state_folder_give_what_they_gave[0.6.0-pretrained-lost]",
    "test_the_verb_prints_json_or_text",
    "test_sigterm_finishes_the_edit_in_flight",
    "test_sigterm_saves_and_the_command_that_it_prints_ends_as_an_unbroken_run",
    "test_the_last_passes_are_averaged",
    "test_without_dev_some_pairs_are_held_out_and_a_terminal_shows_a_bar",
    "test_resuming_finds_the_newest_complete_checkpoint_in_mid_pass",
    "test_a_run_with_a_layer_a_device_equals_the_plain_one",
    "test_mixed_precision_is_near_full_precision_but_not_it",
    "test_keras_callbacks_save_and_stop_a_run_under_the_callers_strategy",
    "test_keras_reads_the_file_in_a_process_that_has_only_imported_the_package",
    "test_a_session_refuses_a_scalar",
    "test_fit_takes_the_step_that_train_takes[attention-one]",
    "test_a_loss_and_metrics_of_keras_get_each_token_s_logits",
    "test_a_mixed_precision_model_is_exported_from_within_a_strategy",
    "test_the_cpp_host_refuses_a_foreign_a_busy_and_a_damaged_state",
    "test_every_signature_declares_one_axis_and_refuses_any_other_rank",
    "test_two_workers_of_which_one_is_killed_resume_to_one_devices_weights",
    "test_a_mirrored_run_records_dev_scores_and_can_be_loaded",
    "test_a_resumed_run_ends_with_an_unbroken_runs_weights",
    "test_a_lengthened_run_takes_the_longer_schedule_and_forgets_the_old_mean",
    "test_a_call_in_a_strategys_scope_uses_that_strategy",
    "test_the_graph_optimiser_keeps_every_guard[pa]",
    "test_the_graph_optimiser_keeps_every_guard[sgd]",
    "test_the_tables_of_several_tasks",
    "test_the_cpp_host_learns_through_servings_loader_and_shares_pythons_state",
    "test_export_starts_the_memory_with_the_user_s_pairs",
    "test_fit_takes_the_step_that_train_takes[attention-mirrored]",
    "test_the_export_scores_as_the_keras_model_does",
    "test_a_pipe_is_answered_line_by_line_without_noise",
    "test_a_run_that_dies_at_once_resumes_mirrored_without_its_source",
    "test_it_translates_learns_undoes_and_publishes[without signatures]",
    "test_the_training_script_trains_on_two_devices",
    "test_the_winners_flags_give_its_test_result_in_a_fresh_model",
    "test_an_interrupted_carry_opens_for_nobody_and_is_finished_by_another",
    "test_any_rule_s_correction_replaces_a_stored_translation[adagrad]",
    "test_the_state_is_checked_again_just_before_the_writes",
    "test_a_reader_serves_what_was_published_and_cannot_learn[stand-in]",
    "test_thirty_versions_load_in_turn[stand-in]",
    "test_a_session_keeps_what_it_learns",
    "test_only_an_xla_export_needs_xla_and_none_needs_python[True]",
    "test_an_xla_export_adds_only_xlas_own_ops",
    "test_xla_gives_the_plain_graph_s_results",
    "test_it_translates_and_scores_as_its_export_does",
    "test_a_mixed_policy_lowers_the_products_and_keeps_the_weights",
    "test_xla_gives_the_plain_graphs_weights",
    "test_a_model_spread_over_devices_learns_as_the_plain_one_does",
    "test_a_resumed_run_has_the_same_weights_slots_batches_and_early_stop",
    "test_a_finished_run_that_is_lengthened_ends_as_one_that_was_longer",
    "test_nine_pairs_in_batches_of_four_on_two_replicas",
    "test_a_released_run_opens_and_resumes_with_the_weights_that_it_had[0.1.0-1]",
    "test_the_demo_trains_once_and_reports[shared]",
    "test_the_new_architecture_learns_its_corpus",
    "test_contexts_arrive_and_so_do_changes_since_an_interruption",
}


def is_exhaustive(item):
    given = item.callspec.params if hasattr(item, "callspec") else {}
    architecture, learner = given.get("architecture"), given.get("learner", "memory")
    if {item.name, item.originalname} & _SLOW or item.nodeid.startswith(_FILES):
        return True
    if str(given.get("release")).startswith(_RELEASES) or given.get("kind") in [
        ("lstm",),
        ("attention", True),
    ]:
        return True
    if architecture == "lstm":  # its equations and its training step are always checked
        is_slow = "test_keras.py" in item.nodeid or "xla" in item.nodeid
        return is_slow or "export_of" in item.fixturenames
    if architecture == "imported":
        return learner != "memory" or any(each in item.nodeid for each in _SLOW_ON_A_TRANSFORMER)
    return architecture == "transformer" or learner in ("pa1", "pa2", "pas")


def export_for(item, architecture):
    """The arguments of `export_of` and `hosts`."""
    has_all = architecture in TRANSFORMERS and is_exhaustive(item)
    return (architecture, False, True) if has_all else (architecture,)
