// The record that lheap/export/html*.c and leak_html.c write into the page. Types only.
// Lists come heaviest first, and a parent before its children.

/** @import {List} from '../common/record.js' */

/**
 * @typedef {{title: string, objects: number, bytes: number, external: number, warnings: string[]}} HeapTotals
 * @typedef {HeapTotals & {rss?: number, bytes_before?: number, at_exit?: boolean}} HeapFacts
 * @typedef {{name: string, count: number, bytes: number, external: number}} Amounts
 * @typedef {{path?: string, site?: string}} Origin
 * @typedef {Amounts & {retained: number}} Group
 * @typedef {Group & Origin & {class: string}} HeapObject
 * @typedef {{name: string, field: string, references: number, cluster: number}} Retainer
 * @typedef {Group & Origin & {retainers: List<Retainer>}} Cluster
 * @typedef {Group & Origin & {parent: number, edge: string, type: string, isChain?: true}} HeapBox
 * @typedef {Record<string, number>} Parts
 * @typedef {Amounts & {parts: Parts, unused: Parts}} HeapType
 */

/**
 * @typedef {{growth: number, leaked: number, moved: number, freed: number, garbage: number}} Balance
 * @typedef {{path: string, fullPath?: string, holder?: string}} LeakPath
 * @typedef {{place: string, share: number}} SiteShare
 * @typedef {SiteShare & {callers: SiteShare[]}} LeakSite
 * @typedef {{also: List<LeakPath>, vanished?: LeakPath & {bytes: number}, sites: LeakSite[]}} LeakClues
 * @typedef {Amounts & LeakPath & LeakClues & {defined?: string, steady?: boolean, trend?: number[]}} Leak
 */

/**
 * @typedef {object} HeapData
 * @property {'heap'} kind
 * @property {string} view
 * @property {HeapFacts} facts
 * @property {HeapType[]} types
 * @property {List<HeapBox>} boxes
 * @property {List<Group>} classes
 * @property {List<HeapObject>} examples The largest few of each leading class.
 * @property {List<Cluster>} clusters
 * @property {List<HeapObject>} largest
 * @property {List<Group>} owners
 * @property {HeapFacts} [base] With the next three, in a report of leaks.
 * @property {Balance} [balance]
 * @property {List<Leak>} [leaks]
 * @property {List<Amounts>} [growth]
 */

export {};
