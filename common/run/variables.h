// Which of the submitter's environment variables reach a guest's seeds.
#pragma once

#include <algorithm>
#include <array>
#include <string>

#include "common/run/roster.h"

namespace seedbed {

// Whether its value on one machine would be wrong on another, or is seedbed's to set.
inline bool IsEachMachinesOwn(const std::string& name) {
  constexpr std::array kNames = {"HOME",   "USER",  "LOGNAME", "PWD",  "OLDPWD",
                                 "PATH",   "SHELL", "SHLVL",   "TERM", "HOSTNAME",
                                 "TMPDIR", "LANG",  "DISPLAY", "_",    "CUDA_VISIBLE_DEVICES"};
  constexpr std::array kPrefixes = {"SEEDBED_", "SLURM_", "SSH_",       "XDG_",
                                    "CONDA_",   "LD_",    "VIRTUAL_ENV"};
  return std::ranges::count(kNames, name) > 0 ||
         std::ranges::any_of(kPrefixes, [&](const char* it) { return name.starts_with(it); });
}

inline bool Travels(const std::string& name, const pb::Command& command) {
  return std::ranges::count(command.passed_env(), name) > 0 ||
         std::ranges::count(command.config_env(), name) > 0;
}

}  // namespace seedbed
