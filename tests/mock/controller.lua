-- SPDX-License-Identifier: Apache-2.0
-- Stands in for slurmctld, to call the filter far more often and more rudely than a real one would.
--
--   lua controller.lua FILTER POLICY endure|misuse
local logged = {}
local function log(format, ...) logged[1] = string.format(format, ...) end
slurm = {
  SUCCESS = 0, ERROR = -1, NO_VAL = 0xfffffffe, NO_VAL16 = 0xfffe,
  log_user = log, log_info = log, log_error = log,
}

local filter = dofile(arg[1])
filter.policy = arg[2]

local function job(nodes, tp)
  return {
    user_id = 0, min_nodes = nodes, max_nodes = nodes, het_job_offset = slurm.NO_VAL,
    tres_per_node = "gres/gpu:8",
    spank_job_env = {
      [0] = "_SLURM_SPANK_OPTION_trainrig_train_tp=" .. tp,
      "_SLURM_SPANK_OPTION_trainrig_train_alloc=max_split_size_mb:64",
      "_SLURM_SPANK_OPTION_trainrig_train_profile=active=2",
    },
  }
end

local function stat_field(index)
  local file, fields = assert(io.open("/proc/self/stat")), {}
  for field in file:read("*a"):gmatch("%S+") do
    fields[#fields + 1] = tonumber(field) or field
  end
  file:close()
  return fields[index]
end

local function submit_many(rounds)
  for _ = 1, rounds do
    assert(filter.submit(job(2, "16")) == slurm.SUCCESS)
    assert(filter.submit(job(3, "16")) == slurm.ERROR)
    assert(filter.submit(job(2, "many")) == slurm.ERROR)
  end
  collectgarbage()
end

local tests = {}

-- One lost allocation in each round would be 80 pages.
function tests.endure()
  local RESIDENT_PAGES, CHILDREN_FAULTS = 24, 11
  submit_many(1000)
  local before, faults = stat_field(RESIDENT_PAGES), stat_field(CHILDREN_FAULTS)
  submit_many(10000)
  local growth = stat_field(RESIDENT_PAGES) - before
  assert(growth < 40, "grew by " .. growth .. " pages")
  assert(stat_field(CHILDREN_FAULTS) == faults, "a child process ran")
end

function tests.misuse()
  for field, value in pairs({ user_id = "root", spank_job_env = 7, tres_per_node = {} }) do
    local broken = job(3, "16")
    broken[field], logged = value, {}
    assert(filter.submit(broken) == slurm.SUCCESS, field)
    assert(logged[1]:find("the filter refuses nothing"), field)
  end
  assert(filter.submit() == slurm.SUCCESS and filter.modify() == slurm.SUCCESS)
  assert(filter.submit(job(2, "%s%n\27")) == slurm.ERROR)
  assert(logged[1]:find("%s%n", 1, true) and not logged[1]:find("\27"), logged[1])
end

tests[arg[3]]()
