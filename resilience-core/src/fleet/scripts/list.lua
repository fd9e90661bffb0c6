-- Gives each replica's id, whether it is silent, and its profile.
local replicas, profiles = KEYS[2], KEYS[3]

local function main()
    local heard, all = call('ZRANGEBYSCORE', replicas, now - GONE, now, 'WITHSCORES'), {}
    for i = 1, #heard, 2 do
        all[#all + 1] = { heard[i], now - heard[i + 1] > SILENT and 1 or 0, call('HGET', profiles, heard[i]) }
    end
    return all
end
