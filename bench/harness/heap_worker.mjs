// Times Node's snapshot of a heap like that of heap_worker.lua, with as many objects.
// usage: heap_worker.mjs OBJECTS FILE; prints milliseconds
import {writeHeapSnapshot} from 'node:v8';

// An array and its elements are two objects in V8, so pairs are plain objects here.
const OBJECTS_IN_A_RECORD = 4;

class Entity {
  /** @param {number} id */
  constructor(id) {
    this.name = ['entity', id].join(' ');
    this.at = {x: id, y: id};
    /** @type {{first: Entity | undefined}} */
    this.peers = {first: entities[id >> 1]};
  }
}

/** @type {Entity[]} */
const entities = [];
while (entities.length < Number(process.argv[2]) / OBJECTS_IN_A_RECORD) entities.push(new Entity(entities.length));

const began = performance.now();
writeHeapSnapshot(process.argv[3]);
console.log(entities.length && performance.now() - began);
