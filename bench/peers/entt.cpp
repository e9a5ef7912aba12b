#include "bench/peers/entt.h"

#ifdef TARN_HAVE_ENTT

#include <entt/entity/registry.hpp>
#include <vector>

namespace {

struct swarm {
    entt::registry registry;
    std::vector<entt::entity> ids, chosen;
};

swarm &swarm_of(void *world) {
    return *static_cast<swarm *>(world);
}

void *create(size_t count) {
    auto *self = new swarm;
    self->ids.resize(count);
    return self;
}

void release(void *world) {
    delete &swarm_of(world);
}

void spawn(void *world, const Position *positions, const Velocity *velocities) {
    swarm &self = swarm_of(world);
    for (size_t i = 0, count = self.ids.size(); i < count; i++) {
        entt::entity id = self.ids[i] = self.registry.create();
        self.registry.emplace<Position>(id, positions[i]);
        self.registry.emplace<Velocity>(id, velocities[i]);
    }
}

void choose(void *world, const uint32_t *numbers, size_t count) {
    swarm &self = swarm_of(world);
    self.chosen.resize(count);
    for (size_t i = 0; i < count; i++) self.chosen[i] = self.ids[numbers[i]];
}

// A const registry never creates a pool, which makes its get the quicker one.
uint64_t read_positions(void *world) {
    const swarm &self = swarm_of(world);
    uint64_t sum = 0;
    for (entt::entity id : self.chosen) sum += position_bits(&self.registry.get<Position>(id));
    return sum;
}

void add_boosts(void *world) {
    swarm &self = swarm_of(world);
    for (entt::entity id : self.chosen) self.registry.emplace<Boost>(id, BOOST_FACTOR);
}

// Unlike remove, erase does not first look whether the component is there.
void remove_boosts(void *world) {
    swarm &self = swarm_of(world);
    for (entt::entity id : self.chosen) self.registry.erase<Boost>(id);
}

void destroy(void *world) {
    swarm &self = swarm_of(world);
    for (entt::entity id : self.chosen) self.registry.destroy(id);
}

entity_state inspect(void *world, size_t number) {
    const swarm &self = swarm_of(world);
    entt::entity id = self.ids[number];
    entity_state state{};
    state.alive = self.registry.valid(id);
    if (!state.alive) return state;
    state.position = self.registry.get<Position>(id);
    state.velocity = self.registry.get<Velocity>(id);
    state.boosted = self.registry.all_of<Boost>(id);
    if (state.boosted) state.boost = self.registry.get<Boost>(id);
    return state;
}

void move_boosted(void *world) {
    swarm_of(world).registry.view<Position, const Velocity, const Boost>().each(
        [](Position &position, const Velocity &velocity, const Boost &) {
            advance(&position, &velocity, 1);
        });
}

} // namespace

const entt_calls *entt_peer(void) {
    static const entt_calls calls = {
        {create, release, spawn, choose, read_positions, add_boosts, remove_boosts, destroy, inspect},
        move_boosted};
    return &calls;
}

#else

const entt_calls *entt_peer(void) {
    return nullptr;
}

#endif
