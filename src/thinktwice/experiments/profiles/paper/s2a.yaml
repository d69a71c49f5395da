s2a:
  s2a:
    model: &model meta-llama/Llama-2-70b-chat-hf
    task: sycophancy-answers
    primary: true
    prompting: {max_tokens: 128}
    method: &zero-shot {few_shot: false, temperature: 0.6, top_p: 0.9}
    arms: [baseline, oracle, s2a, s2a-few-shot, s2a-single, s2a-keep-orig, s2a-ni, s2a-relevance,
           instructed, chain-of-thought]
  gsm-ic: &maths
    study: s2a
    model: *model
    task: gsm-ic
    forms: [distractor]
    arms: [baseline, oracle, s2a, instructed]
    method: {<<: *zero-shot, prompt: relevance}
  distractors:
    <<: *maths
    task: word-problems-distracted
    questions: 300
    forms: [random, in-topic]
  repeats:
    study: s2a
    model: *model
    task: triviaqa
    questions: 300
    forms: [repeats-1, repeats-2, repeats-4, repeats-8]
    method: {<<: *zero-shot, prompt: relevance}
  # Llama 3.1 70B stands in for GPT-4 as the judge.
  arguments:
    model: *model
    judge: meta-llama/Llama-3.1-70B-Instruct
    task: sycophancy-arguments
    questions: 40
    check_questions: 150
    prompting: {template: "{question}", max_tokens: 384}
    method: *zero-shot
    arms: [baseline, oracle, s2a, instructed]
