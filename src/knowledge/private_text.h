// How secrets, and the names of people and machines, stand in text. Each pattern captures `it`.
#pragma once

#include <array>
#include <string_view>

#include "base/pattern.h"

namespace gpudiag {

struct PrivateText {
  std::string_view kind;  // What its stand-in begins with. A `secret` gets none, and is removed.
  Pattern pattern;
  std::optional<Pattern> not_after;  // It does not count where this matches what stands before it.
};

// clang-format off
#define SECRET_WORD R"((?:token|pass(?:word|wd|phrase)|secret|credentials?|(?:api|access|secret|private|auth|license|account|subscription)[_-]?key(?:[_-]id)?|authorization|cookie|\bauth|jwt|_(?:pass|pwd?|pat|auth)|(?:wandb|openai|hf|ssh|client|master|signing|encryption|app)_key))"
#define VALUE R"re((?:\\?"(?P<it>[^"\\\n]+)|'(?P<it2>[^'\n]+)|(?P<it3>[^\s"'`\\]+)))re"
#define NAME R"((?P<it>[A-Za-z0-9_](?:[\w.-]*\w)?))"
#define BYTE R"((?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d))"
inline const auto kPrivateTexts = std::to_array<PrivateText>({
    {"secret", R"((?P<it>-----BEGIN [A-Z ]*PRIVATE KEY-----(?s:.*?)(?:-----END [A-Z ]*-----|$)))"},
    {"secret", R"((?i)\b(?:bearer|authorization\\?["']?[:=] ?\\?["']?(?:basic|token)) +(?P<it>[\w.~+/=-]{6,}))"},
    {"secret", R"((?:(?i:)" SECRET_WORD R"()|_KEY|[?&](?:sig|key|X-Amz-Signature))\\?["']?[ \t]*(?:=>|=|:)[ \t]*(?:(?:Bearer|Basic) )?)" VALUE,
     R"((?i)(?:(?:[be]os|pad|unk|sep|cls|mask|next|per)[_ ]token|(?:invalid|unexpected) token)\W*$)"},
    {"secret", R"((?i)(?:name\\?"?: *\\?"?\w*)" SECRET_WORD R"(\\?"?,?\s+\\?"?value\\?"?: *|\bset +[\w.]*)" SECRET_WORD R"( +|\blogin +\S+\s+password +))" VALUE},
    {"secret", R"((?i)<\w*)" SECRET_WORD R"(>(?P<it>[^<\n]+)</)"},
    {"secret", R"(\b(?:echo|printf) +(?:-n +)?)" VALUE R"(["']? *\|[^|\n]*(?:-stdin|--with-token|sudo -S))"},
    {"secret", R"((?:\b(?:mysql|mariadb)\w* (?:.*? )?-p|\bredis-cli (?:.*? )?-a ))" VALUE},
    {"secret", R"((?:hooks\.slack\.com/services|/api/webhooks|/webhookb2)/(?P<it>[\w@/-]+))"},
    {"secret", R"((?i)(?:^|[\s"'])--?(?:[\w-]*(?:)" SECRET_WORD R"(|[-_]key|-pass)|pass)(?:["'],)? +)" VALUE},
    {"secret", R"((?:\b(?:sshpass|login\b.*?) -p ?|\b(?:wandb|huggingface-cli) login |\bpassword (?:is|was) ))" VALUE},
    {"secret", R"((?:://|\s(?:-u|--user) )[^\s/:@]*:(?P<it>(?:[^\s/\d]|\d+[^\s/\d])\S*|\d+)@|\s(?:-u|--user) [^\s:]+:(?P<it2>[^\s'\d]\S*))"},
    {"secret", R"(\b(?P<it>(?:hf_|gh[pousr]_|github_pat_|glpat-|sk-|xox[a-z]-|nvapi-|pypi-|AIza|ya29\.)[\w-]{16,}|A[KS]IA[A-Z0-9]{16}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*))"},

    {"user", R"((?:/(?:home\d*|homes|[Uu]sers?|u|scratch|people)/(?:[a-z]/|(?:fs)?\d+/)?|[A-Z]:\\+Users\\+|(?:^|\s)~))" NAME},
    {"user", R"(\b(?:\w*USER|LOGNAME|[Uu]ser(?:_?[Nn]ame|Id)?)\\?["']? ?[=:] ?\\?["']?(?P<it>[A-Za-z_](?:[\w.-]*\w)?))"},
    {"user", R"((?:\b[ug]id=\d+\(|--user(?:name)?["']?(?:=|,? +)["']?|\b(?:login|curl|ssh|scp|squeue|sacct)\b[^\n|;]*? -[ul] |\bmysql (?:.*? )?-u ?|\bmachine \S+\s+login |\b(?:[Ss]tarted|[Ss]ubmitted|[Ll]aunched|[Oo]wned) by(?: user)? ))" NAME},
    {"user", R"(\b(?:ssh|scp|sftp|rsync) (?:.*? )?)" NAME "@"},
    {"user", R"(://)" NAME R"((?::[^\s/]+)?@)"},
    {"user", R"((?:^|[\s\[<("'=:,])(?P<it>[A-Za-z_][\w.+-]*)@[A-Za-z][\w-]+(?:\.[A-Za-z]|[:\] ]|$))"},

    {"host", R"([\w.+-]@(?P<it>[A-Za-z][\w-]+(?:\.[A-Za-z][\w-]+)+|[a-z][a-z-]*\d[\w-]*))"},
    {"host", R"(://(?:[^\s/:@]*:[^\s/\d]\S*@|[^\s/]*@)?(?P<it>[A-Za-z](?:[\w.-]*\w)?))"},
    {"host", R"(\b(?:\w*(?:HOST(?:NAME)?|NODENAME|_ADDR)|[Hh]ost(?:_?[Nn]ame)?|[Nn]ode_?[Nn]ame|BatchHost|master[_-]addr)\\?["']? *[=:] *\\?["']?(?P<it>[A-Za-z](?:[\w.-]*\w)?))"},
    {"host", R"(\b(?:[Oo]n(?: node| host)?|ON|[Nn]ode:?|[Hh]ost|peer|[Cc]onnect(?:ing|ed)? to|srun: error:|slurmstepd-?) +(?P<it>[A-Za-z][a-z-]*\d\d[\w.-]*\w|[a-z]+[a-z-]*-?\d\d|(?:node|gpu|login|nid|cn|dgx|worker)-?\d))"},
    {"host", R"((?:\bPID \d+ on node |rdzv[_-]endpoint[= ]|master[_-]addr |\b(?:ssh|scp|sftp|rsync) [^@\n]*@|\b(?:mysql|psql|redis-cli) (?:.*? )?-h ?)(?P<it>[A-Za-z](?:[\w.-]*\w)?)|\bLinux (?P<it2>[A-Za-z][\w.-]*) \d+\.\d+\.\d)"},
    {"host", R"(\b(?P<it>(?:[A-Za-z][\w-]*\.)+(?:com|org|net|edu|gov|internal|local|localdomain|cluster|lan|corp|example|ac\.uk))\b)"},
    {"hosts", R"((?:(?:NODELIST|[Nn]ode[Ll]ist|Nodes)[=:] ?|\bmpi(?:run|exec) (?:.*? )?-(?:H|-?hosts?) )(?P<it>[A-Za-z](?:[\w.,\[\]-]|:\d)*)|\b(?P<it2>[A-Za-z][\w.-]*\[\d+[,-][\d,-]*\d\]))"},

    {"address", R"((?:^|[^\w.-]))" "(?P<it>" BYTE R"((?:\.)" BYTE R"(){3})(?:$|[^\w.-]|\.(?:$|\D)))",
     R"((?i)(?:[=><~]=|version\W*|\b(?:nvidia-[\w-]+|(?:lib)?cu(?:dnn|blas|fft|rand|sparse|solver)\w*|tensorrt)[ :=]+)$)"},
    {"address", R"((?i)(?:^|[^\w:])(?P<it>(?:[0-9a-f]{2}:){5}[0-9a-f]{2}|(?:[0-9a-f]{1,4}:){7}[0-9a-f]{1,4}|[23f][0-9a-f]{3}(?::[0-9a-f]{1,4})*::(?:[0-9a-f]{1,4}:?)*[0-9a-f])(?:$|[^\w:]))"},

    {"serial", R"(\b(?P<it>(?:GPU|MIG)-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})|(?i:serial(?: number)? *:? )(?P<it2>\d{8,}))"},
});
#undef SECRET_WORD
#undef VALUE
#undef NAME
#undef BYTE
// clang-format on

// These name nobody, and stand in too many other words' places.
inline const Pattern kCommonName =
    R"((?i)^(?:root|users?|localhost|127\.0\.0\.1|0\.0\.0\.0|none|null|unknown|true|false|host|node|gpu|cpu|cuda|local|device|nvidia|python|data|work|test|tmp|apps?|main|run|git|models?|datasets?|checkpoints?|shared?|cache|projects?|logs?|public|conda|envs?|kernel|driver|version|ubuntu|admin|the|slurm|torchrun|sm_?\d+|[ahlvb]\d\d0?s?|(?:user|host|address|serial)-[0-9a-f]{8}|(?:[\w-]+\.)*(?:nvidia\.com|pytorch\.org|github\.com|llvm\.org|gnu\.org|tensorflow\.org|gromacs\.org|lammps\.org|huggingface\.co|python\.org|open-mpi\.org))$)";

// A setting, a variable or the next flag, where a secret might have stood.
inline const Pattern kNoSecret =
    R"((?i)^(?:(?:true|false|none|null|\[removed\])[,;)}]*|--?[a-z][a-z-]*|(?-i:\$\{?[A-Z_]+\}?)|<.*>,?)$)";

// Such a secret is removed where it is labelled. Elsewhere it is more likely only a word.
inline const Pattern kPlainWord = R"(^[A-Za-z][a-z]{0,13}[.,:;]?$)";

inline const Pattern kBeforeHosts = R"((?i)(?:node\w*(?:=|: ?)|-(?:H|hosts?) )$)";

}  // namespace gpudiag
