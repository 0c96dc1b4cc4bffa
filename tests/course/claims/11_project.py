assert len(ablation.runs) == 2 * SEEDS and {run.name for run in ablation.runs} == {"full model", "ChannelGate"}
assert {each.method for each in study.design.stimuli} > {"amazingfs", "baseline", "warp"}
assert study.design.consent.statement == SAMPLE_LICENCES
study.delete()
